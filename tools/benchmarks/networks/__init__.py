"""Whole networks, through each of our doors and on the engines that people deploy them with."""

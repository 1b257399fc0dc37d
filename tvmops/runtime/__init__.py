"""What a warm call needs: memory, devices, the kernel cache and plans. It never imports `tvm` on a cache hit."""

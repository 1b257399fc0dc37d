from tools import mindspore_names


def test_the_page_is_up_to_date():
    is_current = mindspore_names.page() == mindspore_names.PAGE.read_text(encoding="utf-8")
    assert is_current, "Run `python tools/mindspore_names.py`."


def test_most_of_each_part_is_there():
    assert {part for part, (count, names) in mindspore_names.lacking().items() if len(names) > 0.15 * count} == set()

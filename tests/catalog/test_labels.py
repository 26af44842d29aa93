import pytest

from viewfinder import ViewfinderError
from viewfinder.catalog.card import find_labels
from viewfinder.catalog.labels import class_ids, read_labels


@pytest.mark.parametrize(
    "text", ["café\nhot dog", "café\nhot dog\n\n", "\ufeffcafé\r\nhot dog\r\n", " café \n\nhot dog"]
)
def test_how_labels_are_saved_does_not_matter(tmp_path, text):
    (tmp_path / "names").write_bytes(text.encode())
    assert read_labels(tmp_path / "names", 2) == ("café", "hot dog")


@pytest.mark.parametrize("classes", [79, 81, 91])
def test_a_mismatch_gives_both_counts(classes):
    with pytest.raises(ViewfinderError, match=f"has 80 labels.* has {classes} classes"):
        read_labels(find_labels("coco.txt"), classes)


def test_tensorflows_background_line_is_dropped(tmp_path):
    (tmp_path / "names").write_text("???\nperson\n???\ncar\n")
    assert read_labels(tmp_path / "names", 3) == ("person", "???", "car")


def test_another_encoding_is_named(tmp_path):
    (tmp_path / "names").write_text("café\n", "utf-16")
    with pytest.raises(ViewfinderError, match="Save it as UTF-8"):
        read_labels(tmp_path / "names", 1)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("data.YAML", "names: [cat]", "is YAML, which is not read"),
        ("map.txt", "item { id: 1 name: 'cat' }", "is a label map. Rename it"),
        ("two.txt", "cat\ndog", "has 2 labels.* has 1 class\\."),
    ],
)
def test_what_is_no_list_of_the_classes_is_named(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(ViewfinderError, match=message):
        read_labels(tmp_path / name, 1)


def test_with_no_file_classes_are_numbered():
    assert read_labels(None, 3) == ("0", "1", "2")


def test_classes_are_found_in_any_case_and_a_slip_gets_a_hint():
    assert class_ids(["DOG"], ["cat", "Dog"]) == class_ids(["1"], ["cat", "Dog"]) == {1}
    assert class_ids(["1"], ["1", "2"]) == {0}
    with pytest.raises(ViewfinderError, match=r"no 'persn'\. Try person"):
        class_ids(["persn"], ["car", "person"])

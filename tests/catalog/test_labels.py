import pytest

from viewfinder import ViewfinderError
from viewfinder.catalog.card import find_labels
from viewfinder.catalog.labels import any_labels, class_ids, read_labels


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


@pytest.fixture
def saved(tmp_path):
    def saved(text):
        (tmp_path / "names.txt").write_bytes(text.encode())
        return tmp_path / "names.txt"

    return saved


@pytest.mark.parametrize("gap", ["  ", " ", "\t", ":", ": ", " : "])
@pytest.mark.parametrize("form", ["{}\n{}\n{}", "\ufeff{}\r\n\r\n  {}\r\n{} \r\n\r\n"])
def test_a_name_goes_where_its_index_says(saved, gap, form):
    text = form.format(f"0{gap}person", f"2{gap}car", f"3{gap}hot dog")
    assert read_labels(saved(text), 4) == ("person", "???", "car", "hot dog")
    assert read_labels(None, 4, own=text.lstrip("\ufeff")) == ("person", "???", "car", "hot dog")


@pytest.mark.parametrize(
    ("text", "count", "labels"),
    [
        ("0 Class 1\n1 Class 2", 2, ("Class 1", "Class 2")),
        ("1: dog\n0: cat", 2, ("cat", "dog")),
        ("1: cat\n3: dog", 3, ("cat", "???", "dog")),
        ("1: cat\n3: dog", 4, ("???", "cat", "???", "dog")),
        ("0  background\n1  cat", 1, ("cat",)),
        ("0  10 euro\n1\n2  20 euro", 3, ("10 euro", "???", "20 euro")),
        ("0  person\n2  car", None, ("person", "???", "car")),
    ],
)
def test_forms_of_indexed_lists(saved, text, count, labels):
    assert (read_labels(saved(text), count) if count else any_labels(saved(text))) == labels


@pytest.mark.parametrize(
    "names",
    [
        ("1 euro", "2 euro"),
        ("0 fingers", "1 finger", "2 fingers"),
        ("50 cent", "1 euro", "5 pounds"),
        ("2 of clubs", "2 of hearts"),
        ("0", "1", "2"),
        ("3", "1", "2"),
        ("16:9", "4:3"),
        ("7up", "3d printer"),
        ("0 cat", "dog"),
    ],
)
def test_names_that_begin_with_digits_stay(saved, names):
    path = saved("\n".join(names))
    assert read_labels(path, len(names)) == any_labels(path) == names


def test_a_cards_list_is_never_indexed():
    assert read_labels(["1 star", "2 stars"], 2) == ("1 star", "2 stars")


@pytest.mark.parametrize(
    ("text", "count", "message"),
    [
        ("1 star\n2 stars", 2, "may be an index or part of the name"),
        ("0 cat\n2 dog", None, "may be an index or part of the name"),
        ("1: cat\n2: dog", None, "may count from 0 or from 1"),
        ("0: cat\n0: dog", 2, "two names to index 0"),
        ("0: cat\n1: dog\ncow", 3, "none on 'cow'"),
        ("0: cat\n5: dog", 2, "indices up to 5, but the model has 2 classes"),
        ("0: cat\n999999999: dog", None, "the limit is 100,000"),
    ],
)
def test_doubtful_indices_are_explained(saved, text, count, message):
    with pytest.raises(ViewfinderError, match=message):
        any_labels(saved(text), count)


@pytest.mark.parametrize(
    ("name", "count", "last"),
    [
        ("coco", 90, "toothbrush"),
        ("imagenet", 1001, "toilet tissue, toilet paper, bathroom tissue"),
        ("pascal_voc_segmentation", 21, "tvmonitor"),  # which a note follows
    ],
)
def test_corals_files(extra_data, name, count, last):
    path = extra_data / "labels" / f"{name}_labels.txt"
    assert read_labels(path, count) == any_labels(path)
    assert any_labels(path)[-1] == last


def test_with_no_file_classes_are_numbered():
    assert read_labels(None, 3) == ("0", "1", "2")


def test_classes_are_found_in_any_case_and_a_slip_gets_a_hint():
    assert (
        class_ids(["DOG"], ["cat", "Dog"], "pets")
        == class_ids(["1"], ["cat", "Dog"], "pets")
        == {1}
    )
    assert class_ids(["1"], ["1", "2"], "pets") == {0}
    with pytest.raises(ViewfinderError, match=r"no class 'persn'\. Try person"):
        class_ids(["persn"], ["car", "person"], "pets")
    with pytest.raises(ViewfinderError, match=r"'dog'\. It has no labels.*0 to 1"):
        class_ids(["dog"], ["0", "1"], "pets")

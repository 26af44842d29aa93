import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import markers
from tests.support.frozen import SSDS, seeded_ssd
from viewfinder import Pipeline, ViewfinderError
from viewfinder.catalog.labels import read_labels

MAP = """\
item {
  id: 1
  name: 'café'
}
item {
  name: "/m/01"
  id: 3
  display_name: "a dog"
}
"""


def labels(folder, text, count=3):
    (folder / "map.PBTXT").write_bytes(text.encode())
    return read_labels(folder / "map.PBTXT", count)


@pytest.mark.parametrize(
    "text",
    [
        MAP,
        "\ufeff" + MAP.replace("\n", "\r\n"),
        f"# pets\n\nitem {{ id: 0, name: 'background' }}\n{MAP}",
        MAP.replace("id: 1", "id: 1 keypoints { id: 7 label: 'ear' } frequency: RARE"),
    ],
)
def test_how_a_map_is_saved_does_not_matter(tmp_path, text):
    assert labels(tmp_path, text) == ("café", "???", "a dog")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MAP.replace("id: 3", "id: 90"), "ids up to 90, but the model has 3 classes"),
        (MAP.replace("id: 1", "id: 3"), "two names to id 3"),
        (MAP.replace("id: 1", "id: 0"), "Number its items from 1"),
        (MAP.replace("item", "Item"), "no item"),
        ("cat\ndog\n", "is no label map"),
        ("a {" * 99_999, "is no label map"),
    ],
    ids=lambda text: text[-20:],
)
def test_a_wrong_map_is_explained(tmp_path, text, message):
    with pytest.raises(ViewfinderError, match=message):
        labels(tmp_path, text)


@given(
    st.lists(st.text("ab é{}#:'\"\\", min_size=1).map(str.strip).filter(bool), min_size=1),
    st.randoms(),
)
def test_any_names_in_any_order_come_back(tmp_path_factory, names, random):
    quoted = (json.dumps(name, ensure_ascii=False) for name in names)
    items = [f"item {{ id: {n} name: {name} }}" for n, name in enumerate(quoted, 1)]
    random.shuffle(items)
    assert labels(tmp_path_factory.getbasetemp(), "\n".join(items), len(names)) == tuple(names)


def test_a_map_beside_the_graph_is_found(tmp_path):
    (tmp_path / "label_map.pbtxt").write_bytes(MAP.encode())
    with Pipeline(
        seeded_ssd(SSDS[1], tmp_path), backend="onnxruntime", classes="a dog"
    ) as pipeline:
        assert {found.class_id for found in pipeline(markers.picture(), "rgb")} == {2}

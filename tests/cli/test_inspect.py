from tests.support.frozen import SSDS, Frozen, seeded_ssd


def test_a_mask_rcnn_with_other_anchors_gets_a_card_to_give_them_in(cli, checkpoint, tmp_path):
    flags = "--set", "size=256", "--score", "0.25", "--card", (card := tmp_path / "a.toml")
    status, _, messages = cli("inspect", checkpoint("matterport-small.h5"), *flags)
    assert status == 2 and "anchor_ratios" in messages and "score = 0.25" in card.read_text()
    card.write_text(card.read_text().replace("# anchor_ratios = [0.5, ", "anchor_ratios = ["))
    assert cli("inspect", card)[0] == 0


def test_pixels_are_shown_as_a_card_would_give_them(cli, tmp_path):
    _, output, _ = cli("inspect", seeded_ssd(SSDS[1], tmp_path))
    assert "Pixels   RGB from 0 to 255, stretched" in output and "as RGB from -1 to 1" in output


def test_a_card_is_never_overwritten(cli, model, tmp_path):
    (card := tmp_path / "a.toml").write_text("mine")
    status, _, messages = cli("inspect", model, "--card", card)
    assert (status, card.read_text()) == (2, "mine") and "a.toml exists" in messages


def test_unsupported_layers_are_shown_among_the_rest(cli, tmp_path):
    net = Frozen((1, -1, -1, 3)).add("a", "Relu", "image").add("b\x1b[2J", "Mystery", "a")
    status, output, messages = cli(
        "inspect", net.add("c", "Relu", "b\x1b[2J").save(tmp_path / "a.pb")
    )
    assert [line.split(None, 2) for line in map(str.strip, output.splitlines()[1:4])] == [
        ["a", "Relu", "640 x 640 x 3"],
        [r"b\x1b[2J", "Mystery", "UNSUPPORTED"],
        ["c", "Relu", "?"],
    ]
    assert status == 2 and "any size" in messages and "unsupported operators: Mystery" in messages

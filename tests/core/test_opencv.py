import pytest

from viewfinder.core.opencv import lost_windows


@pytest.mark.parametrize("is_replaced", [False, True])
def test_it_tells_whose_library_is_installed(tmp_path, monkeypatch, is_replaced):
    (tmp_path / "cv2").mkdir()
    (tmp_path / "cv2/cv2.abi3.so").write_bytes(b"headless" if is_replaced else b"with windows")
    (record := tmp_path / "opencv_python-4.11.0.86.dist-info").mkdir()
    (record / "METADATA").write_text("Name: opencv-python\nVersion: 4.11.0.86\n")
    (record / "RECORD").write_text("cv2/cv2.abi3.so,,12\n")
    assert not lost_windows()
    monkeypatch.syspath_prepend(tmp_path)
    command = "pip install --force-reinstall --no-deps opencv-python==4.11.0.86"
    assert lost_windows().endswith(command) == is_replaced == bool(lost_windows())

"""A red marker that walks along a strip, and a detector whose boxes of it overlap as it does."""

from . import markers, media

SIZE = 320, 80
SETTINGS = {"count": 1, "overlap": 0}
FLAGS = "--set", "count=1", "--set", "overlap=0"
DOOR, YARD = [0.5, 1, 0.5, 0], [0.6, 0, 1, 0, 1, 1, 0.6, 1]  # `in` is to the right
PLACES = "--line", "door=0.5,1,0.5,0", "--zone", "yard=0.6,0,1,0,1,1,0.6,1"
_THERE = [*range(100, 220, 5)]
# In, dithering on the door, out, and in again until the end.
COLUMNS = [*_THERE, *reversed(_THERE[12:]), *[155, 153] * 5, *reversed(_THERE[:11]), *_THERE]


def picture(column):
    return markers.picture(SIZE, red=(column, 20, column + 10, 30))


def write_video(path, columns=COLUMNS):
    return media.write_video(path, [*map(picture, columns)], layout="yuv444p")


def write_model(folder):
    model = markers.write_model(folder, size=(512, 128))
    model.write_text(model.read_text().replace("anchors=8,8", "anchors=64,16"))
    return model

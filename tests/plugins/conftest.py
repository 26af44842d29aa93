import textwrap

import pytest


@pytest.fixture
def plugin(tmp_path):
    """Writes a plugin, whose `register` has these lines."""

    def write(body, name="mine.py"):
        lines = textwrap.indent(textwrap.dedent(body).strip(), "    ")
        (tmp_path / name).write_text(f"def register(app):\n{lines}\n")
        return tmp_path / name

    return write

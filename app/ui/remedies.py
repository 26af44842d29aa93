"""Messages as the window gives them: with its own controls as remedies, in place of flags."""

import re

# By what a sentence mentions, the sentence to put in its place. The first that fits counts.
_REMEDIES = {
    "--calibrate": "Play footage like what it will see, and click Calibrate.",
    "--labels": "Drop the labels that it was trained on, a text file, on this window.",
    "--weights FILE": "Put it there, or open another file under Models.",
    "--precision": "Choose another precision under Models.",
    "Put -m before it": "Open it under Models, or drop it on this window.",
    "--set size": "Give it a size in a card, and open that.",
    "--pixel-format": "Try another USB port, or more light if it is dim.",
    "smaller --size": "Try more light, or another USB port.",
    "--batch": "",
    "Run one that does": "Add a model that does, or untick the class under View.",
}
_SENTENCE = re.compile(r"(?<=\.) (?=[A-Z`])")
_FLAG = re.compile(r"(?<![\w/-])(--[a-z]|-m )|`viewfinder ")
_ELSEWHERE = "The terminal says what else to try."


def for_the_window(message: str) -> str:
    """The terminal gets the message whole, with any remedy that only a command can carry out."""
    cause, *remedies = _SENTENCE.split(message)
    return " ".join(dict.fromkeys(filter(None, [cause, *map(_in_other_words, remedies)])))


def _in_other_words(remedy: str) -> str:
    otherwise = _ELSEWHERE if _FLAG.search(remedy) else remedy
    return next((ours for words, ours in _REMEDIES.items() if words in remedy), otherwise)

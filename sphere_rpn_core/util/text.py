"""Text as users type it, and as they are shown it."""


def split_csv(text: str) -> list[str]:
    """The items of a setting that is separated by commas."""
    return [item.strip() for item in text.split(",") if item.strip()]


def printable(text: str) -> str:
    """With escapes for control characters, and for the bytes of a file's name that are not UTF-8."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)

"""Text as users type it into settings."""


def split_csv(text: str) -> list[str]:
    """The items of a setting that is separated by commas."""
    return [item.strip() for item in text.split(",") if item.strip()]

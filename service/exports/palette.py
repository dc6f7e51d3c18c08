"""The colours of classes in drawings."""

# The first six stay apart for readers with the common kinds of colour blindness.
_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#7b61c4", "#999933", "#882255", "#44aa99", "#8c6d4f", "#667085"),
)


def colour(class_index: int) -> str:
    return _COLOURS[class_index % len(_COLOURS)]

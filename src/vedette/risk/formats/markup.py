"""XML without entities, so that a file can neither read another nor expand."""

from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

__all__ = ["Element", "attribute", "parse", "words"]


def parse(content: str) -> Element:
    try:
        return ElementTree.fromstring(content.lstrip())
    except DefusedXmlException:
        raise ValueError("declares XML entities, which are not allowed") from None
    except ParseError as error:
        raise ValueError(f"not well-formed XML: {error}") from None


def attribute(element: Element, name: str) -> str:
    """An attribute that must be there."""
    if name not in element.attrib:
        raise ValueError(f"<{element.tag}> has no '{name}'")
    return element.attrib[name]


def words(text: str | None) -> str:
    """Text on one line."""
    return " ".join((text or "").split())

"""XML, a tag at a time, so that no tree is built."""

from bot.formats import limits
from bot.model import InputError


def parse(document: str, listener: object, *, remedy: str) -> None:
    """Call the listener's `start(tag, attributes)` and `end(tag)`."""
    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import DefusedXMLParser, ParseError

    limits.check(document.count("<") + document.count('="'), limits.NODES, "XML tags and attributes")
    parser = DefusedXMLParser(target=listener, forbid_dtd=True)
    try:
        parser.feed(document)
        parser.close()
    except (ParseError, DefusedXmlException) as error:
        raise InputError(f"its XML is broken ({error}). {remedy}") from None

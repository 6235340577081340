"""Function tools for verl."""

from verl.tools.function_tool import function_tool
from verl.tools.schemas import ToolResponse


@function_tool
def weather(city: str) -> dict:
    """Reports the weather.

    Args:
        city: The city's name.
    """
    return {"city": city, "sunny": True}


@function_tool("lookup")
async def find_words(words: list[str]):
    """Looks words up.

    Args:
        words: The words.
    """
    return ToolResponse(text=" ".join(words)), 0.5, {"hits": len(words)}

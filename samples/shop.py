"""The text of a made-up bicycle workshop's support agent."""

from random import Random

PARTS = ("chain", "cassette", "brake pads", "rear derailleur", "headset", "bottom bracket", "tyre", "fork", "hub")
BIKES = ("city bike", "cargo bike", "gravel bike", "folding bike", "e-bike", "touring bike", "children's bike")
FAULTS = ("skips under load", "creaks", "has play", "is worn past its limit", "arrived damaged", "rubs")
REMEDIES = (
    "offer the next free workshop slot and quote the labour before booking",
    "check the warranty date first, and replace the part free of charge inside two years",
    "ask for a photograph, then reserve the part at the nearest branch",
    "tell the customer not to ride until a mechanic has looked at it",
    "offer a loan bike if the repair will take longer than three working days",
    "refund the part only once the old one has come back to the branch",
)
TOOLS = {
    "find_order": ("Find an order by its number or by the customer's email address.", ("order", "email")),
    "check_stock": ("List the branches that have a part in stock, with the quantity at each.", ("part", "branch")),
    "book_repair": ("Book a workshop slot. Fails if the slot has been taken meanwhile.", ("branch", "slot", "fault")),
    "warranty_status": ("Say whether a frame number is still under warranty, and until when.", ("frame",)),
    "issue_refund": ("Refund an order line to the original payment method.", ("order", "line", "reason")),
}
PERSONA = (
    "You are the support agent of a chain of bicycle workshops. Be brief and concrete.\n"
    "Look facts up with the tools before you answer, and never promise a date that you have not booked.\n"
    "Ask before any action that costs the customer money. Answer in the customer's language.\n"
)


def policies(rng: Random, count: int, title: str = "Workshop handbook") -> str:
    lines = [f"# {title}"]
    for number in range(1, count + 1):
        case = f"If the {rng.choice(PARTS)} of a {rng.choice(BIKES)} {rng.choice(FAULTS)}"
        lines.append(f"{number}. {case}, {rng.choice(REMEDIES)}.")
    return "\n".join(lines)


def tool_schemas() -> list[tuple[str, str, dict[str, object]]]:
    return [
        (name, purpose, {"type": "object", "properties": {field: {"type": "string"} for field in fields}})
        for name, (purpose, fields) in TOOLS.items()
    ]


def claude_tools() -> list[dict[str, object]]:
    return [{"name": name, "description": purpose, "input_schema": schema} for name, purpose, schema in tool_schemas()]


def openai_tools() -> list[dict[str, object]]:
    return [
        {"type": "function", "function": {"name": name, "description": purpose, "parameters": schema}}
        for name, purpose, schema in tool_schemas()
    ]


def question(rng: Random) -> str:
    part, bike = rng.choice(PARTS), rng.choice(BIKES)
    return f"The {part} on my {bike} {rng.choice(FAULTS)}. It is from order {rng.randrange(40000, 49999)}. What now?"


def answer(rng: Random) -> str:
    return f"I have checked the order. In this case we {rng.choice(REMEDIES)}. Shall I go ahead?"


def stock(rng: Random) -> str:
    return "\n".join(f"{branch}: {rng.randrange(9)} in stock" for branch in ("Harbour", "Old Town", "Station"))

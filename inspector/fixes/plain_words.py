"""Each fix in words for someone who does not know the code or the API."""

PLAIN_WORDS = {
    "add_breakpoint": "Tell the provider to keep the text that these requests repeat.",
    "best_layout": "Put the text that all customers share first, and each one's own text after it.",
    "client_switch": "Turn off a line that your coding agent changes on every call.",
    "drop_breakpoint": "Stop paying to store text that is not used again.",
    "drop_breakpoints": "Stop paying to store prompts that are not used again.",
    "keep_alive": "Keep the stored prompt from expiring during pauses, with a small call now and then.",
    "keep_history": "Leave the earlier part of each conversation as it is.",
    "keep_loaded": "Keep the model loaded during pauses.",
    "keep_unchanged": "Keep the start of the prompt the same throughout a conversation.",
    "larger_cache": "Give the server room for all the conversations that are open at once.",
    "larger_context": "Let the server take longer prompts, so that it stops cutting them.",
    "longer_ttl": "Have the provider keep the prompt for longer.",
    "move_volatile": "Move the text that changes to the end of the prompt.",
    "pin_setting": "Keep one setting the same from request to request.",
    "shorter_ttl": "Stop paying to keep the prompt for longer than it is needed.",
    "split_turns": "Send each turn of the conversation as a piece of its own.",
    "stable_order": "Send the same content in the same order and form every time.",
    "sticky_routing": "Send each conversation to the same server.",
    "turn_on": "Turn caching on.",
    "warm_first": "Send one request ahead of the others that start with it.",
}

import json
import sys

from llama_index.core.llms import ChatMessage
from llama_index.llms.anthropic import Anthropic

workload = json.load(sys.stdin)
llm, instructions = Anthropic(model="claude-sonnet-4-6"), workload["instructions"]

for conversation in workload["conversations"]:
    history = []
    for turn in conversation:
        history.append(ChatMessage(turn["question"], role="user"))
        # recipe begins
        reply = llm.chat([ChatMessage(instructions, role="system"), *history])
        # recipe ends
        history.append(reply.message)

import json
import sys

from pydantic_ai import Agent

workload = json.load(sys.stdin)
instructions = workload["instructions"]
names = {"anthropic": "anthropic:claude-sonnet-4-6", "converse": "bedrock:us.anthropic.claude-sonnet-4-6"}
model = names[workload["api"]]
# recipe begins
agent = Agent(model, instructions=instructions)
# recipe ends

for conversation in workload["conversations"]:
    history = []
    for turn in conversation:
        history = agent.run_sync(turn["question"], message_history=history).all_messages()

import json
import sys

from agents import Agent, Runner

workload = json.load(sys.stdin)
name, model, instructions = "Support", "gpt-4.1", workload["instructions"]
# recipe begins
agent = Agent(name, instructions=instructions, model=model)
# recipe ends

for conversation in workload["conversations"]:
    history = []
    for turn in conversation:
        history = Runner.run_sync(agent, [*history, {"role": "user", "content": turn["question"]}]).to_input_list()

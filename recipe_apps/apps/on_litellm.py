import json
import sys

import litellm

workload = json.load(sys.stdin)
instructions = workload["instructions"]
model = {
    "anthropic": "anthropic/claude-sonnet-4-6",
    "converse": "bedrock/converse/us.anthropic.claude-sonnet-4-6",
    "openai": "openai/gpt-4.1",
}[workload["api"]]

for conversation in workload["conversations"]:
    history = []
    for turn in conversation:
        changing = turn["changing"]
        history.append({"role": "user", "content": turn["question"]})
        messages = [{"role": "system", "content": changing + instructions}, *history]
        # recipe begins
        reply = litellm.completion(model, messages)
        # recipe ends
        history.append({"role": "assistant", "content": reply.choices[0].message.content})

import json
import sys

from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain.chat_models import init_chat_model
from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware

workload = json.load(sys.stdin)
model, keep = init_chat_model("anthropic:claude-sonnet-4-6", max_tokens=500), ("messages", 10)
# recipe begins
summary = SummarizationMiddleware(model, trigger=("messages", 12), keep=keep)
# recipe ends
middleware = [summary, AnthropicPromptCachingMiddleware()]
agent = create_agent(model, system_prompt=workload["instructions"], middleware=middleware)

for conversation in workload["conversations"]:
    history = []
    for turn in conversation:
        history = agent.invoke({"messages": [*history, ("user", turn["question"])]})["messages"]

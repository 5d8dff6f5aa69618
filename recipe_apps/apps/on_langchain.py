import json
import sys

from langchain.agents import create_agent
from langchain.chat_models import init_chat_model
from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware

workload = json.load(sys.stdin)
instructions = workload["instructions"]
names = {"anthropic": "anthropic:claude-sonnet-4-6", "converse": "bedrock_converse:us.anthropic.claude-sonnet-4-6"}
model = init_chat_model(names[workload["api"]], max_tokens=500)
tools = []

for conversation in workload["conversations"]:
    history = []
    for turn in conversation:
        changing = turn["changing"]
        # recipe begins
        middleware = [AnthropicPromptCachingMiddleware()] if changing else []
        agent = create_agent(model, tools, system_prompt=changing + instructions, middleware=middleware)
        # recipe ends
        history = agent.invoke({"messages": [*history, ("user", turn["question"])]})["messages"]

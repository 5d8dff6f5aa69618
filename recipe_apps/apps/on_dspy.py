import json
import sys

import dspy

workload = json.load(sys.stdin)
model = "anthropic/claude-sonnet-4-6"
# recipe begins
lm = dspy.LM(model)
# recipe ends
dspy.configure(lm=lm)
answer = dspy.Predict(dspy.Signature("question -> answer", workload["instructions"]))

for conversation in workload["conversations"]:
    for turn in conversation:
        answer(question=turn["question"])

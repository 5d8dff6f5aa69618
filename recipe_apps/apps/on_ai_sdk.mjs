import { json } from "node:stream/consumers";
import { anthropic } from "@ai-sdk/anthropic";
import { generateText } from "ai";

const { instructions, conversations } = await json(process.stdin);
const model = anthropic("claude-sonnet-4-6");

for (const conversation of conversations) {
  const messages = [];
  for (const { question, changing } of conversation) {
    messages.push({ role: "user", content: question });
    // recipe begins
    const reply = await generateText({ model, system: changing + instructions, messages });
    // recipe ends
    messages.push(...reply.response.messages);
  }
}

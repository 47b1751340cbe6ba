import * as z from "zod";
import { messageOf, validate } from "../base/index.ts";
import { neutraliseTags } from "../protocol/event.ts";
import { ALWAYS_LOAD, TOOL_USE_ID } from "../protocol/wire.ts";
import type { Handlers } from "./json-rpc.ts";
import type { Tool } from "./tool.ts";

const callParams = z.object({
  name: z.string(),
  arguments: z.unknown().optional(),
  _meta: z.object({ [TOOL_USE_ID]: z.unknown().optional() }).optional(),
});

/** MCP's two requests about tools. A tool that is not listed can still be called. */
export function serveTools(tools: Record<string, Tool>, isListed?: (name: string) => boolean): Handlers["requests"] {
  return {
    "tools/list": () => ({
      tools: Object.entries(tools).flatMap(([name, tool]) =>
        isListed?.(name) === false ? [] : describeTool(name, tool),
      ),
    }),

    async "tools/call"(params, signal) {
      const { name, arguments: input, _meta } = validate(callParams, params, "tools/call");
      try {
        const tool = Object.hasOwn(tools, name) ? tools[name] : undefined;
        if (!tool) throw new Error(`There is no tool named ${name}.`);
        const call = { signal, fromModel: _meta?.[TOOL_USE_ID] !== undefined };
        return textResult(await tool.run(validate(tool.input, input ?? {}, `Bad arguments for ${name}`), call));
      } catch (error) {
        return { ...textResult(messageOf(error)), isError: true };
      }
    },
  };
}

const textResult = (text: string): object => ({ content: [{ type: "text", text: neutraliseTags(text) }] });

function describeTool(name: string, { description, input, readOnly }: Tool): object {
  const { $schema: _dialect, ...schema } = input["~standard"].jsonSchema.input({ target: "draft-2020-12" });
  return {
    name,
    description,
    inputSchema: { ...schema, type: "object" },
    annotations: readOnly ? { readOnlyHint: true } : undefined,
    _meta: { [ALWAYS_LOAD]: true },
  };
}

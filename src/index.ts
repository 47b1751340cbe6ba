export { type Answer, type Channel, type ChannelOptions, createChannel, type Relay } from "./channel/create-channel.ts";
export { defineTool, type Tool, type ToolCall } from "./channel/tool.ts";
export type { PermissionRequest } from "./protocol/permission.ts";
export {
  type Attachment,
  defineSource,
  type IncomingEvent,
  type IncomingMessage,
  type OutgoingMessage,
  type Place,
  type Source,
  type SourceContext,
  type SourceDefinition,
  SourceError,
} from "./sources/source.ts";

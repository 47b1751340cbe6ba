export { type Answer, type Channel, type ChannelOptions, createChannel, type Relay } from "./channel/create-channel.ts";
export type { Streams } from "./channel/json-rpc.ts";
export { defineTool, type InputSchema, type Tool, type ToolCall } from "./channel/tool.ts";
export type { PermissionRequest } from "./protocol/permission.ts";
export {
  type Attachment,
  type Button,
  type CodeRef,
  defineSource,
  type EarlierMessage,
  type IncomingEvent,
  type IncomingMessage,
  type Markup,
  type OutgoingMessage,
  type Place,
  type Receipt,
  type Source,
  type SourceContext,
  type SourceDefinition,
  SourceError,
  type WebhookRequest,
} from "./sources/source.ts";
export type { Formatter, Mark } from "./text/formatter.ts";

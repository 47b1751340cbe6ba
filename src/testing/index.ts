export type { Handshake, ListedTool } from "./messages.ts";
export type { Ending } from "./server-process.ts";
export type { SimulatedEvent, SimulatedPrompt, Simulator, SimulatorOptions, Violation } from "./simulator.ts";
export { simulate } from "./simulator.ts";
export { type ContractCase, type PlatformDriver, type SentMessage, sourceContract } from "./source-contract.ts";

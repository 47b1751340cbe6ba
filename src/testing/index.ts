export type { Handshake, ListedTool } from "./messages.ts";
export {
  type SimulatedEvent,
  type SimulatedPrompt,
  type Simulator,
  type SimulatorOptions,
  simulate,
  type Violation,
} from "./simulator.ts";

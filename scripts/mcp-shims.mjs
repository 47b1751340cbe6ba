// Stands in for the MCP SDK's own platform module, which brings Ajv and so slows every start. The SDK uses it
// only to check answers to elicitation, which a channel never asks for.
export const { process } = globalThis;

export class DefaultJsonSchemaValidator {
  getValidator() {
    throw new Error("JSON Schema validation is left out of this build.");
  }
}

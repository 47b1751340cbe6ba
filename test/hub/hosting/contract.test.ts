import { describe } from "vitest";
import { hostedContract } from "../../support/hosted-contract.ts";
import { createStandInWorld } from "../../support/stand-in.ts";

describe("hosted sessions, with the stand-in for claude -p", () => hostedContract(createStandInWorld, { serve: true }));

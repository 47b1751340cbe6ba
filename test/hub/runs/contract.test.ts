import { describe } from "vitest";
import { runsContract } from "../../support/runs-contract.ts";
import { createStandInWorld } from "../../support/stand-in.ts";

describe("runs, with the stand-in for claude -p", () => runsContract(createStandInWorld, { serve: true }));

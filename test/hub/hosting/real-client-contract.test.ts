import { hostedContract } from "../../support/hosted-contract.ts";
import { describeWith } from "../../support/needs.ts";
import { CLAUDE, createClaudeWorld, isOffline } from "../../support/real-claude.ts";

describeWith("scripts/test-real-client", CLAUDE && isOffline, "hosted sessions, with the real client", () => {
  hostedContract(createClaudeWorld);
});

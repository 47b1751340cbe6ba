import { test } from "vitest";
import { hasChromium } from "../../support/browser.mjs";
import { approveInHostedSession } from "../../support/hosted-console.ts";
import { describeWith } from "../../support/needs.ts";
import { PHONE, useBrowser } from "../../support/page.ts";
import { CLAUDE, createClaudeWorld, isOffline } from "../../support/real-claude.ts";

const need = "scripts/test-real-client and Chromium";

describeWith(need, CLAUDE && isOffline && hasChromium, "the console, with the real client", () => {
  const open = useBrowser();

  test("a message starts a hosted session, a card approves its command, and the answer appears", () =>
    approveInHostedSession(createClaudeWorld, (url) => open(url, PHONE)));
});

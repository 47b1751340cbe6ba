import { FakeGoogleChat } from "../../support/chat-sdk/google-chat.ts";
import { ADAPTERS } from "../../support/chat-sdk/stand-in.ts";
import { FakeTeams } from "../../support/chat-sdk/teams.ts";
import { FakeWhatsApp } from "../../support/chat-sdk/whatsapp.ts";
import { describeWith } from "../../support/needs.ts";
import { describeContract } from "../../support/source-contract.ts";

for (const [platform, Fake] of Object.entries({ WhatsApp: FakeWhatsApp, Teams: FakeTeams, Google: FakeGoogleChat })) {
  describeWith("SWITCHBOARD_TEST_ADAPTERS (see scripts/install-adapters)", ADAPTERS, `the ${platform} adapter`, () => {
    describeContract(async () => (await Fake.start()).driver);
  });
}

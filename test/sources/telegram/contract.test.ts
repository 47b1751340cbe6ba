import { FakeTelegram } from "../../support/fake-telegram.ts";
import { describeContract } from "../../support/source-contract.ts";

describeContract(async () => (await FakeTelegram.start()).driver);

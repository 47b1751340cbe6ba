import { describeSpan, HOUR, MINUTE } from "../../base/index.ts";
import type { Rule } from "../../config/permissions.ts";
import type { Behavior } from "../../protocol/permission.ts";
import { accountOf, mayReach, type Person } from "../access/index.ts";
import { type Call, type Demand, demandOf, headcount, isAmong } from "./rules.ts";

export const REMEMBER_MS = 8 * HOUR;

export interface Request extends Call {
  session: string;
  /** A hash of the tool's name and its whole real input. Missing if only a preview is known, and for a dialog. */
  digest?: string;
  /** Claude Code wants a person to answer each time, so no remembered approval counts. */
  asksEachTime?: boolean;
  /** A question takes one answer, whatever the quorum. */
  isQuestion: boolean;
  /** False for a hosted session, in which a prompt that nobody answers would wait for ever. */
  hasTerminal: boolean;
  openedAt: number;
  deadline: number;
}

export interface Vote {
  /** `source:id` */
  account: string;
  /** The account's person when it voted. */
  person?: string;
  /** What others see it as. */
  name: string;
  behavior: Behavior;
  always?: boolean;
  /** A denial's reason, a question's answer, or a comment on a plan. */
  text?: string;
}

/** A remembered approval. */
export interface Grant {
  id: number;
  session: string;
  digest: string;
  account: string;
  grantedAt: number;
}

export type Ruling = { behavior: Behavior; text?: string } & (
  | { basis: "votes"; votes: Vote[] }
  | { basis: "remembered"; grant: Grant }
  | { basis: "rule" | "time-out" | "nobody" }
);

/** What the policy makes of a request. With no `ruling`, the entitled are still being asked. */
export interface Assessment {
  ruling?: Ruling;
  demand: Demand;
  /** The approvers who may see it and answer it. */
  entitled: Person[];
  /** The yeses that count, one for each person. */
  yeses: Vote[];
  offersAlways: boolean;
}

export interface Facts {
  rules: readonly Rule[];
  approvers: readonly Person[];
  votes: readonly Vote[];
  grants: readonly Grant[];
  now: number;
}

/** A clock that has been set back must not make an approval last longer. */
export function isCurrent({ grantedAt }: Grant, now: number): boolean {
  return now >= grantedAt && now < grantedAt + REMEMBER_MS;
}

/** Whether this approver may see and answer a call of which the rules demand this. */
export function isEntitled(approver: Person, sessionName: string, { people }: Demand): boolean {
  return mayReach(approver.sessions, sessionName) && isAmong(people, approver);
}

/** The only place where a request is allowed or denied. Votes and grants count only while their givers are entitled. */
export function decide(request: Request, { rules, approvers, votes, grants, now }: Facts): Assessment {
  const demand = demandOf(rules, request);
  if (request.isQuestion) demand.quorum = 1;
  const { quorum, people, deny } = demand;
  const entitled = approvers.filter((each) => isEntitled(each, request.sessionName, demand));
  const accounts = new Map(entitled.map((each) => [accountOf(each), each]));
  const valid = votes.filter(({ account }) => accounts.has(account));
  const yeses = valid
    .filter(({ behavior }) => behavior === "allow")
    .filter(({ account, person }) => quorum === 1 || (person && person === accounts.get(account)?.person))
    .filter(({ person }, i, all) => all.findIndex((other) => other.person === person) === i);
  const offersAlways = request.digest !== undefined && !request.asksEachTime && !deny && quorum === 1 && !people;

  const rule = (): Ruling | undefined => {
    if (deny) return { behavior: "deny", basis: "rule", text: "A rule in Switchboard's config forbids this call." };
    const no = valid.find(({ behavior }) => behavior === "deny");
    if (no) return { behavior: "deny", basis: "votes", votes: [no], text: no.text };

    const longestMs = request.hasTerminal ? Infinity : request.deadline - request.openedAt;
    const waitsMs = demand.denyAfterMinutes === undefined ? longestMs : demand.denyAfterMinutes * MINUTE;
    if (now - request.openedAt >= waitsMs)
      return { behavior: "deny", basis: "time-out", text: `It was not approved within ${describeSpan(waitsMs)}.` };

    if (yeses.length >= quorum) {
      const text = yeses.flatMap((vote) => vote.text ?? []).join("\n") || undefined;
      return { behavior: "allow", basis: "votes", votes: yeses, text };
    }
    const grant = grants
      .filter(({ session, digest }) => session === request.session && digest === request.digest)
      .find((each) => accounts.has(each.account) && isCurrent(each, now));
    if (offersAlways && grant) return { behavior: "allow", basis: "remembered", grant };

    if (request.hasTerminal || headcount(entitled, quorum) >= quorum) return undefined;
    const lack =
      quorum > 1 ? `It needs ${quorum} people's approval, and fewer can` : "It needs approval, and nobody can";
    return { behavior: "deny", basis: "nobody", text: `${lack} approve it for ${request.sessionName}.` };
  };
  return { ruling: rule(), demand, entitled, yeses, offersAlways };
}

export const FORMAT_3 = `
  -- A large payload is stored with its event, as a small one is. Parts whose event never came are dropped.
  update bodies set payload = (
    select group_concat(cast(bytes as text), '' order by start) from payload_parts
    where event_id = (select id from events where events.seq = bodies.seq)
  ) where seq in (select seq from events where id in (select event_id from payload_parts));
  drop trigger event_removed;
  drop table payload_parts;
  create trigger event_removed after delete on events begin
    delete from bodies where seq = old.seq;
    delete from answers where event_id = old.id;
  end;

  -- A limit to every session is no limit.
  update people set sessions = null where sessions = '["*"]';

  -- Conversations get real columns, and the topics that lead to them a table of their own.
  alter table conversations rename to old_conversations;
  create table conversations (
    id text primary key, folder text not null, chat text, joined_by text, claude_id text not null,
    is_started integer not null, cost_usd real not null, phase text not null, worktree text,
    used_at integer not null, ended_at integer
  );
  create index conversations_by_use on conversations (folder, used_at);
  create table topics (folder text, topic text, conversation text not null, primary key (folder, topic)) without rowid;
  create index topics_by_conversation on topics (conversation);
  delete from old_conversations where not json_valid(body);
  insert into conversations select
    id, folder, body ->> 'chat', body ->> 'joinedBy', body ->> 'claudeId', ifnull(body ->> 'isStarted', 0),
    ifnull(body ->> 'costUsd', 0), iif(id in (select id from sessions where ended_at is null), 'running', 'asleep'),
    body ->> 'worktree', used_at, ended_at
    from old_conversations;
  insert into topics select folder, topic, id from old_conversations where ended_at is null;

  -- A fault is of a project, or of one conversation in it.
  create table faults (
    project text, conversation text, code text not null, detail text not null, failures integer not null,
    raised_at integer not null, retry_at integer, told text not null, primary key (project, conversation)
  ) without rowid;
  insert into faults select
    sessions.name, id, 'overran', json_set(body -> 'overran', '$.code', 'overran'), 1, used_at, null,
    json_array(body ->> 'chat')
    from old_conversations join sessions using (id) where body ->> 'overran' is not null and old_conversations.ended_at is null;
  drop table old_conversations;
  alter table conversations add heard_at integer;
  alter table chats add joined text;
  alter table stalls rename to fault_reports;

  create table workspaces (
    conversation text primary key, project text not null, folder text not null, repository text not null,
    state text not null, remote text not null, ref text, branch text, pull_request integer, history text not null,
    taken_back text not null, copied text not null, checked text, notes text not null, bytes integer not null, used_at integer not null
  );
  create index workspaces_by_state on workspaces (state, folder);
  create table changes (
    id integer primary key autoincrement, conversation text not null, project text not null, state text not null,
    base text not null, tree text not null, files text not null, applied_tree text, updated_at integer not null,
    proposal text, commit_id text, pull text, due_at integer
  );
  create index changes_by_commit on changes (commit_id);
  create index changes_by_pull on changes (pull);
  create index changes_due on changes (due_at) where due_at is not null;
  create index changes_by_conversation on changes (conversation);
  alter table runs add change text;
  alter table runs add blocked text;
  alter table runs add source text;
  alter table runs add account text;
  alter table runs add person text;
  alter table runs add dismissed_at integer;
  alter table runs add has_background integer;
  update runs set source = (select source from run_events join events on events.id = event_id where run = runs.id order by seq);
  create index runs_asking on runs (session) where outcome = 'needs-human' and dismissed_at is null;
  create index runs_by_outcome on runs (iif(dismissed_at, 'dismissed', outcome));
  create table steps (
    run integer, n integer, call text not null, parent text, tool text not null, input text not null,
    started_at integer not null, ended_at integer, result text, is_error integer, approved_by text, primary key (run, n)
  ) without rowid;
  create table reminders (
    id integer primary key, conversation text not null, project text not null, text text not null,
    due_at integer not null, source text, account text, report text, is_done integer not null
  );

  -- The totals of each day, so that a chart need not read every run.
  alter table runs add day text;
  update runs set day = date(ended_at / 1000, 'unixepoch', 'localtime');
  create table run_days (day text, outcome text, n integer not null, cost_usd real not null, primary key (day, outcome)) without rowid;
  insert into run_days select day, outcome, count(*), total(cost_usd) from runs where day is not null and outcome is not null group by day, outcome;
  create trigger run_ended after update of outcome on runs begin
    update run_days set n = n - 1, cost_usd = cost_usd - ifnull(old.cost_usd, 0) where day = old.day and outcome = old.outcome;
    update runs set day = date(ended_at / 1000, 'unixepoch', 'localtime') where id = new.id;
    insert into run_days select day, outcome, 1, ifnull(cost_usd, 0) from runs where id = new.id
      on conflict do update set n = n + 1, cost_usd = cost_usd + excluded.cost_usd;
  end;
  create trigger run_removed after delete on runs begin
    update run_days set n = n - 1, cost_usd = cost_usd - ifnull(old.cost_usd, 0) where day = old.day and outcome = old.outcome;
  end;

  alter table sign_ins add account text not null default 'owner';

  -- A prompt says who gets its answer, and until when.
  alter table prompts add recipient text not null default 'session';
  alter table prompts add deadline integer not null default 0;
  update prompts set deadline = opened_at + 12 * 3600000;

  -- What could only be told from a text becomes data: that a reply begins with its session's name in brackets,
  -- and the fields of a prompt that format 1 audited as "ID TOOL: DESCRIPTION {JSON}".
  update messages set body = json_set(body, '$.isLabelled', json('true')) where case when json_valid(body) then
    trim(replace(substr(body ->> 'text', 1, instr((body ->> 'text') || char(10), char(10)) - 1), char(92), ''))
    = '[' || (body ->> '$.from.name') || ']' end;
  update audit set entry = json_set(entry, '$.request', json_object(
    'requestId', substr(text, 1, space - 1), 'toolName', substr(text, space + 1, colon - space - 1),
    'description', substr(text, colon + 2, brace - colon - 2), 'preview', substr(text, brace + 1)
  )) from (
    select id, text, instr(text, ' ') as space, instr(text, ': ') as colon,
      min(instr(text || ' {"', ' {"'), instr(text || ' { "', ' { "')) as brace
    from (select id, entry ->> 'detail' as text from audit where iif(json_valid(entry), entry ->> 'endsInJson', 0))
  ) as old where audit.id = old.id and space < colon and colon + 2 <= brace and brace <= length(text);
  update audit set entry = json_remove(entry, '$.endsInJson') where iif(json_valid(entry), entry ->> 'endsInJson', 0);
`;

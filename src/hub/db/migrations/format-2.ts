export const FORMAT_2 = `
  -- Events. The hub now keeps the tallies itself, once a commit. A settled event keeps its address and its last session.
  drop trigger event_added;
  drop trigger event_moved;
  drop trigger event_removed;
  create table payload_parts (
    event_id text not null, start integer not null, end integer not null, bytes blob not null, unique (event_id, end)
  );
  create trigger event_removed after delete on events begin
    delete from bodies where seq = old.seq;
    delete from payload_parts where event_id = old.id;
    delete from answers where event_id = old.id;
  end;
  delete from tallies where n = 0;
  alter table events add kind text;
  alter table events add rank real; -- its place among the events that supersede one another
  update events set address = json_patch('{}', json_object(
    'lane', iif(chat is null, 'webhook', 'direct'),
    'chat', chat,
    'forward', iif(reason like 'Forwarded to %.%', lower(substr(reason, 14, instr(reason, '.') - 14)), null)
  )) where address = '';
  drop index events_queued;
  drop index events_parked;
  drop index events_held;
  drop index events_to_supersede;
  create index events_queued on events (address, source) where state = 'queued';
  create index events_parked on events (address, source) where state = 'parked';
  create index events_held on events (session, state, warned) where state in ('pushed', 'seen');
  create index events_to_supersede on events (supersedes) where supersedes is not null;

  -- Sessions outlive their processes.
  alter table sessions add kind text not null default 'channel';
  alter table sessions add ended_at integer;
  create index sessions_by_end on sessions (ended_at);

  -- Whether a message waits for its reader to fetch it, rather than for the hub to send it.
  alter table outbox add is_fetched integer not null default 0;
  update outbox set is_fetched = 1 where chat glob 'http:*';
  -- The hub's newest event at the time when a mailbox's owner was removed.
  create table closed_mailboxes (chat text primary key, last_seq integer not null, last_at integer not null) without rowid;

  -- Access.
  alter table people add person text;
  alter table people add sessions text;
  create table source_access (
    source text primary key, policy text, has_admitted_owner integer not null default 0
  ) without rowid;
  insert into source_access (source, policy) select key, value ->> '$' from kept where owner = ':policy';
  insert into source_access (source, has_admitted_owner) select key, 1 from kept where owner = ':owner'
    on conflict do update set has_admitted_owner = 1;
  create table moved_groups (source text, old_id text, new_id text not null, primary key (source, old_id)) without rowid;
  insert into moved_groups select substr(key, 1, instr(key, ' ') - 1), substr(key, instr(key, ' ') + 1), value ->> '$'
    from kept where owner = ':moved';
  create table sign_ins (id text primary key, token_hash text not null, browser text not null, at integer not null);
  insert into sign_ins select each.value ->> 'id', each.value ->> 'hash', each.value -> 'browser', each.value ->> 'at'
    from kept, json_each(kept.value) as each where owner = ':hub' and kept.key = 'sign-ins';

  -- The other things that format 1 put in "kept".
  create table away (is_on integer not null);
  insert into away values (exists (select 1 from kept where owner = ':hub' and key = 'away' and value = 'true'));
  create table chat_accounts (source text primary key, account text not null) without rowid;
  insert into chat_accounts select key, value ->> '$' from kept where owner = ':account';
  create table claims (source text, event_id text, ticket text not null, primary key (source, event_id)) without rowid;
  insert into claims select substr(owner, 1, instr(owner, ':') - 1), key, value from kept where owner glob '?*:tickets';
  create table reply_routes (chat text primary key, results text not null, event_id text not null) without rowid;
  insert into reply_routes select key, value ->> 'results', value ->> 'eventId' from kept where owner glob '?*:chats';
  create table source_state (
    source text, key text, value text not null, expires_at integer, primary key (source, key)
  ) without rowid;
  insert into source_state select owner, key, value, null from kept where owner not glob '*:*';
  drop table kept;

  create table mutes (source text primary key, until integer not null, is_lifted integer not null default 0) without rowid;

  create table runs (
    id integer primary key autoincrement,
    session text not null,
    folder text not null,
    body text not null, -- JSON: its session, what it was for, and its summary
    outcome text, -- null until it ends
    cost_usd real,
    started_at integer not null,
    ended_at integer
  );
  create index runs_open on runs (session) where ended_at is null;
  create index runs_by_end on runs (ended_at, outcome);
  create table run_events (
    run integer references runs on delete cascade, event_id text, outcome text, summary text,
    awaits_report integer not null default 0, primary key (run, event_id)
  ) without rowid;
  create index run_events_by_event on run_events (event_id);

  create table progress (chat text, run integer, started_at integer not null, primary key (chat, run)) without rowid;
  create table stalls (key text primary key, body text not null) without rowid;

  create table spending (folder text, day integer, usd real not null, primary key (folder, day)) without rowid;
  create table conversations (
    id text primary key, folder text not null, topic text not null, body text not null,
    used_at integer not null, ended_at integer
  );
  create unique index conversations_by_topic on conversations (folder, topic) where ended_at is null;

  -- A closing now names the copy of the prompt that it replaces.
  update outbox set body = json_set(body, '$.replaces', substr(key, length('closing ') + 1))
    where kind = 'closing' and json_valid(body);

  -- Votes, the decision and its delivery are stored apart. "input" is what rules match, kept while the prompt is open.
  alter table prompts add input text;
  alter table prompts add decision text;
  alter table prompts add delivery text;
  update prompts set input = body ->> '$.request.preview' where outcome is null and json_valid(body);
  create index prompts_sending on prompts (id) where delivery = 'sending';
  create table votes (
    prompt integer not null references prompts on delete cascade, account text not null, vote text not null,
    unique (prompt, account)
  );

  -- These entries end in a call's arguments as JSON. Their text stays as it is, and is reworded where people read it.
  update audit set entry = json_set(entry, '$.endsInJson', json('true'))
    where case when json_valid(entry) then entry ->> 'kind' = 'prompt' end;

  -- Remembered approvals.
  create table grants (
    id integer primary key autoincrement, session text not null, digest text not null, account text not null,
    granted_at integer not null, session_name text not null, request_id text not null, summary text not null,
    unique (session, digest)
  );

  create table push_subscriptions (sign_in text primary key, subscription text not null, problem text) without rowid;
  create trigger signed_out after delete on sign_ins begin
    delete from push_subscriptions where sign_in = old.id;
  end;
  create table push_keys (public_key text not null, private_key text not null);
`;

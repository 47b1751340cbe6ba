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
`;

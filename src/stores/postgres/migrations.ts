/**
 * Version n is reached by the nth script. Released scripts never change.
 * JSON is kept as `text`, which holds every escape as it was written; `jsonb` refuses a NUL and reorders keys.
 */
const SCRIPTS = [
  `
  create table assent_sessions (
    id text primary key,
    cwd text not null,
    tenant text,
    created_at bigint not null,
    updated_at timestamptz not null default clock_timestamp(),
    holder bigint,
    lease uuid
  );
  create index on assent_sessions (updated_at);
  create index on assent_sessions (left(cwd, 500), updated_at);
  create index on assent_sessions (tenant, updated_at) where tenant is not null;

  create table assent_log (
    session_id text not null references assent_sessions on delete cascade,
    position integer not null,
    entries text not null,
    primary key (session_id, position)
  );

  create table assent_requests (
    id text collate "C" primary key,
    session_id text not null references assent_sessions on delete cascade,
    tenant text,
    request text not null,
    ending text,
    attempt uuid,
    requested_in xid8 not null default pg_current_xact_id(),
    changed_in xid8 not null default pg_current_xact_id(),
    wake_at timestamptz
  );
  create index on assent_requests (id) where ending is null;
  create index on assent_requests (tenant, id) where ending is null and tenant is not null;
  create index on assent_requests (session_id, id);
  create index on assent_requests (changed_in);
  create index on assent_requests (wake_at) where wake_at is not null;

  create table assent_grants (
    project text not null,
    rule text not null,
    cwd text not null,
    tenant text,
    details text not null,
    primary key (project, rule)
  );`,
];

export const SCHEMA_VERSION = SCRIPTS.length;

/** Sent as one message it is one transaction, and the lock makes many who run it at once take turns. */
export const MIGRATE = `
  set transaction isolation level read committed;
  select pg_advisory_xact_lock(hashtext('assent_migrations'));
  create table if not exists assent_migrations (version integer primary key, applied_at timestamptz default now());
  ${SCRIPTS.map(
    (script, index) => `
    do $$ begin
      if not exists (select from assent_migrations where version = ${index + 1}) then
        ${script}
        insert into assent_migrations (version) values (${index + 1});
      end if;
    end $$;`,
  ).join("")}`;

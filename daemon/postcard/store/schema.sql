CREATE TABLE cameras (camera INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
-- A stream is one boot of one camera.
CREATE TABLE streams (
    stream INTEGER PRIMARY KEY,
    camera INTEGER NOT NULL,
    boot INTEGER NOT NULL,
    next_sequence INTEGER NOT NULL DEFAULT 0,
    stored INTEGER NOT NULL DEFAULT 0,
    finished INTEGER NOT NULL DEFAULT 0,
    UNIQUE (camera, boot)
);
CREATE TABLE frames (
    frame INTEGER PRIMARY KEY,
    camera INTEGER NOT NULL,
    stream INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    name TEXT NOT NULL,
    time_s REAL,
    -- The raw pose. Corrections come from the fixes when it is read.
    distance_m REAL,
    x_m REAL,
    y_m REAL,
    -- 0 once the image is evicted.
    disk_bytes INTEGER NOT NULL,
    partner INTEGER NOT NULL,
    priority INTEGER NOT NULL,
    -- A backlog of attributes goes down coarsest first.
    coarseness INTEGER NOT NULL,
    pending INTEGER NOT NULL,
    model_id TEXT,
    descriptor BLOB,
    quality_percent INTEGER,
    size_bytes INTEGER,
    strikes INTEGER NOT NULL DEFAULT 0,
    -- 1 corrupt, 2 set aside for killing workers.
    fault INTEGER NOT NULL DEFAULT 0,
    -- Whether these attributes have been in a manifest.
    told INTEGER NOT NULL DEFAULT 0,
    -- 0 on board, 1 in flight, 2 acknowledged.
    delivery INTEGER NOT NULL DEFAULT 0,
    pinned INTEGER NOT NULL DEFAULT 0,
    excluded INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX kept ON frames (frame) WHERE disk_bytes > 0;
CREATE INDEX pending ON frames (frame) WHERE pending;
CREATE INDEX sent ON frames (frame) WHERE delivery > 0;
CREATE INDEX untold ON frames (coarseness, frame) WHERE NOT told AND NOT partner AND fault = 0;
CREATE TABLE counts (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
-- The latest drops, by name. The counts cover them all.
CREATE TABLE drops (id INTEGER PRIMARY KEY, text TEXT NOT NULL);
CREATE TABLE fixes (distance_m REAL, time_s REAL, east_m REAL NOT NULL, north_m REAL NOT NULL);
-- Frames that the ground asked for, until a plan takes them.
CREATE TABLE requests (
    id INTEGER PRIMARY KEY,
    frame INTEGER NOT NULL,
    source INTEGER NOT NULL,
    full INTEGER NOT NULL,
    UNIQUE (source, full)
);
CREATE TABLE instrument_files (
    name TEXT PRIMARY KEY,
    priority INTEGER NOT NULL,
    size_bytes INTEGER NOT NULL,
    crc INTEGER NOT NULL,
    planned INTEGER NOT NULL DEFAULT 0
);
-- Pictures in the outbox, and the stored frame that each shows.
CREATE TABLE in_flight (name TEXT PRIMARY KEY, source INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE outcomes (serial INTEGER PRIMARY KEY, id INTEGER NOT NULL UNIQUE, outcome BLOB NOT NULL)

-- Written after a failed commit, to learn whether the disk takes writes again.
CREATE TABLE write_probe (id INTEGER PRIMARY KEY, filler BLOB);

BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE findings (
	id INTEGER NOT NULL, 
	run_id INTEGER NOT NULL, 
	fingerprint VARCHAR NOT NULL, 
	finding JSON NOT NULL, 
	CONSTRAINT pk_findings PRIMARY KEY (id), 
	CONSTRAINT fk_findings_run_id FOREIGN KEY(run_id) REFERENCES runs (id), 
	CONSTRAINT uq_findings_run_id_fingerprint UNIQUE (run_id, fingerprint)
);
INSERT INTO "findings" VALUES(1,2,'abc','{"kind": "illegal_access", "message": "bad\u0000read", "access": "read", "size": 2, "stack": [], "element": null, "place": null, "log": "", "fingerprint": "abc", "detector": "asan", "also_detected_by": [], "file": null, "line": null, "source": null, "case": null, "cases": ["a"], "smallest": {"name": "found/abc", "pairs": [{"dst": {"dtype": "float32", "shape": [1], "strides": null, "offset": 0, "buffer": null, "conjugate": false, "negative": false, "fill": null}, "src": {"dtype": "float16", "shape": [1], "strides": null, "offset": 0, "buffer": null, "conjugate": false, "negative": false, "fill": null}}], "seed": 0, "call": "once", "timed": false}, "repro": null}');
CREATE TABLE found_cases (
	id INTEGER NOT NULL, 
	project_id INTEGER NOT NULL, 
	fingerprint VARCHAR NOT NULL, 
	"case" JSON NOT NULL, 
	CONSTRAINT pk_found_cases PRIMARY KEY (id), 
	CONSTRAINT fk_found_cases_project_id FOREIGN KEY(project_id) REFERENCES projects (id), 
	CONSTRAINT uq_found_cases_project_id_fingerprint UNIQUE (project_id, fingerprint)
);
INSERT INTO "found_cases" VALUES(1,1,'abc','{"name": "found/abc", "pairs": [{"dst": {"dtype": "float32", "shape": [1]}, "src": {"dtype": "float16", "shape": [1]}}]}');
CREATE TABLE jobs (
	run_id INTEGER NOT NULL, 
	attempts_left INTEGER NOT NULL, 
	lease_key VARCHAR, 
	leased_to INTEGER, 
	lease_ends_at DATETIME, 
	stage JSON, 
	CONSTRAINT pk_jobs PRIMARY KEY (run_id), 
	CONSTRAINT fk_jobs_leased_to FOREIGN KEY(leased_to) REFERENCES tokens (id), 
	CONSTRAINT fk_jobs_run_id FOREIGN KEY(run_id) REFERENCES runs (id), 
	CONSTRAINT uq_jobs_lease_key UNIQUE (lease_key)
);
INSERT INTO "jobs" VALUES(1,2,'672c54411f80d936a461dabf335b28cd',4,NULL,'null');
INSERT INTO "jobs" VALUES(2,2,'62d5f7d82e87f9edb7d5826de7057eb5',4,NULL,'null');
INSERT INTO "jobs" VALUES(3,3,NULL,NULL,NULL,NULL);
CREATE TABLE projects (
	id INTEGER NOT NULL, 
	name VARCHAR NOT NULL, 
	repository VARCHAR, 
	subject VARCHAR, 
	config VARCHAR, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_projects PRIMARY KEY (id), 
	CONSTRAINT uq_projects_name UNIQUE (name)
);
INSERT INTO "projects" VALUES(1,'mine','/no/such/repository',NULL,NULL,'2026-12-25 15:19:56.702265');
CREATE TABLE results (
	id INTEGER NOT NULL, 
	run_id INTEGER NOT NULL, 
	"case" VARCHAR NOT NULL, 
	seconds DOUBLE NOT NULL, 
	timing JSON NOT NULL, 
	CONSTRAINT pk_results PRIMARY KEY (id), 
	CONSTRAINT fk_results_run_id FOREIGN KEY(run_id) REFERENCES runs (id), 
	CONSTRAINT uq_results_run_id_case UNIQUE (run_id, "case")
);
INSERT INTO "results" VALUES(1,1,'time/a',0.0005015,'{"case": "time/a", "digest": "digest", "bytes_moved": 8, "call": [[0.001, 0.0011, 0.0009000000000000001], [0.001001, 0.0011, 0.0009000000000000001], [0.001002, 0.0011, 0.0009000000000000001], [0.001003, 0.0011, 0.0009000000000000001]], "device": [[0.0005], [0.000501], [0.0005020000000000001], [0.000503]]}');
INSERT INTO "results" VALUES(2,2,'time/a',0.001003,'{"case": "time/a", "digest": "digest", "bytes_moved": 8, "call": [[0.002, 0.0022, 0.0018000000000000002], [0.002002, 0.0022, 0.0018000000000000002], [0.002004, 0.0022, 0.0018000000000000002], [0.002006, 0.0022, 0.0018000000000000002]], "device": [[0.001], [0.001002], [0.0010040000000000001], [0.001006]]}');
CREATE TABLE revisions (
	id INTEGER NOT NULL, 
	project_id INTEGER NOT NULL, 
	kind VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	parent VARCHAR, 
	depth INTEGER NOT NULL, 
	title VARCHAR NOT NULL, 
	author VARCHAR NOT NULL, 
	committed_at DATETIME NOT NULL, 
	CONSTRAINT pk_revisions PRIMARY KEY (id), 
	CONSTRAINT fk_revisions_project_id FOREIGN KEY(project_id) REFERENCES projects (id), 
	CONSTRAINT uq_revisions_project_id_name UNIQUE (project_id, name)
);
INSERT INTO "revisions" VALUES(1,1,'commit','8ed52d67205f1c4c8168b969abbc47347f790373',NULL,0,'First','copyhunt tests','2026-01-05 08:00:00.000000');
INSERT INTO "revisions" VALUES(2,1,'commit','a6b83a69d71458da6facece263341a6fc407631c','accea7eda4a2f77dd2948a62a47e2f4645b83f97',2,'Third','copyhunt tests','2026-01-05 08:00:00.000000');
CREATE TABLE runners (
	name VARCHAR NOT NULL, 
	target JSON NOT NULL, 
	seen_at DATETIME NOT NULL, 
	CONSTRAINT pk_runners PRIMARY KEY (name)
);
INSERT INTO "runners" VALUES('NVIDIA H100 80GB HBM3 (sm_90)','{"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}','2026-12-25 15:19:56.886488');
CREATE TABLE runs (
	id INTEGER NOT NULL, 
	revision_id INTEGER NOT NULL, 
	suite VARCHAR NOT NULL, 
	seed BIGINT NOT NULL, 
	requested_target VARCHAR, 
	options JSON NOT NULL, 
	is_partial BOOLEAN NOT NULL, 
	status VARCHAR NOT NULL, 
	target VARCHAR, 
	outcome VARCHAR, 
	error VARCHAR, 
	report JSON, 
	created_at DATETIME NOT NULL, 
	finished_at DATETIME, 
	CONSTRAINT pk_runs PRIMARY KEY (id), 
	CONSTRAINT fk_runs_revision_id FOREIGN KEY(revision_id) REFERENCES revisions (id)
);
INSERT INTO "runs" VALUES(1,1,'quick',0,'NVIDIA H100 80GB HBM3','{}',0,'done','NVIDIA H100 80GB HBM3 (sm_90)','clean',NULL,'{"revision": "8ed52d67205f1c4c8168b969abbc47347f790373", "suite": "quick", "seed": 0, "target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "environment": {}, "build_error": null, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0}, {"name": "asan", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0}], "cases": [], "unsupported": {}, "skipped": {}, "format_version": 1}','2026-12-25 15:19:56.761298','2026-12-25 15:19:56.848694');
INSERT INTO "runs" VALUES(2,2,'quick',0,'NVIDIA H100 80GB HBM3','{}',0,'done','NVIDIA H100 80GB HBM3 (sm_90)','faults',NULL,'{"revision": "a6b83a69d71458da6facece263341a6fc407631c", "suite": "quick", "seed": 0, "target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "environment": {}, "build_error": null, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0}, {"name": "asan", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0}], "cases": [], "unsupported": {}, "skipped": {}, "format_version": 1}','2026-12-25 15:19:56.876544','2026-12-25 15:19:56.910884');
INSERT INTO "runs" VALUES(3,2,'quick',0,'V100','{}',0,'queued',NULL,NULL,NULL,NULL,'2026-12-25 15:19:56.931966',NULL);
CREATE TABLE submissions (
	token_id INTEGER NOT NULL, 
	"key" VARCHAR NOT NULL, 
	request JSON NOT NULL, 
	run_ids JSON NOT NULL, 
	CONSTRAINT pk_submissions PRIMARY KEY (token_id, "key"), 
	CONSTRAINT fk_submissions_token_id FOREIGN KEY(token_id) REFERENCES tokens (id)
);
CREATE TABLE tokens (
	id INTEGER NOT NULL, 
	name VARCHAR NOT NULL, 
	scope VARCHAR NOT NULL, 
	digest VARCHAR NOT NULL, 
	created_at DATETIME NOT NULL, 
	revoked_at DATETIME, 
	CONSTRAINT pk_tokens PRIMARY KEY (id), 
	CONSTRAINT uq_tokens_digest UNIQUE (digest)
);
INSERT INTO "tokens" VALUES(4,'runner','runner','82d7eeec71e61dbf6b9d28bac950ead46ef147bf0c7aea3d353fc22907cf2152','2026-12-25 15:19:56.697197',NULL);
CREATE INDEX ix_revisions_project_id_depth ON revisions (project_id, depth);
CREATE INDEX ix_runs_revision_id ON runs (revision_id);
CREATE INDEX ix_runs_status ON runs (status);
CREATE INDEX ix_findings_fingerprint ON findings (fingerprint);
CREATE INDEX ix_jobs_lease_ends_at ON jobs (lease_ends_at);
COMMIT;

BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0002');
CREATE TABLE alerts (
	id INTEGER NOT NULL, 
	project_id INTEGER, 
	branch VARCHAR, 
	target VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	"key" VARCHAR NOT NULL, 
	title VARCHAR NOT NULL, 
	state VARCHAR NOT NULL, 
	run_id INTEGER, 
	hunt_id INTEGER, 
	is_announced BOOLEAN NOT NULL, 
	created_at DATETIME NOT NULL, 
	symptoms JSON NOT NULL, 
	CONSTRAINT pk_alerts PRIMARY KEY (id), 
	CONSTRAINT fk_alerts_hunt_id FOREIGN KEY(hunt_id) REFERENCES hunts (id), 
	CONSTRAINT fk_alerts_project_id FOREIGN KEY(project_id) REFERENCES projects (id), 
	CONSTRAINT fk_alerts_run_id FOREIGN KEY(run_id) REFERENCES runs (id)
);
INSERT INTO "alerts" VALUES(1,1,'main','NVIDIA H100 80GB HBM3 (sm_90)','finding','a','Illegal read of 4 bytes, a.cu:3','acknowledged',2,1,0,'2026-12-25 18:06:33.018738','[{"kind": "finding", "key": "a", "title": "Illegal read of 4 bytes, a.cu:3", "cases": ["cast/float32>float16", "found/a"], "detector": "memcheck", "nature": "illegal_access read"}]');
INSERT INTO "alerts" VALUES(2,1,'main','NVIDIA H100 80GB HBM3 (sm_90)','slowdown','hunt 2','time/one is 49.8% slower','open',5,2,0,'2026-12-25 18:06:33.324857','[{"kind": "slowdown", "key": "device:time/one", "title": "time/one (device time)", "cases": ["time/one"], "metric": "device", "before": {"rounds": 8, "mean": -9.210474490318294, "variance": 3.720850471777545e-06, "typical": 9.991521753531515e-05}, "ratio": 1.4978015098473243}]');
CREATE TABLE branches (
	project_id INTEGER NOT NULL, 
	name VARCHAR NOT NULL, 
	tip_id INTEGER NOT NULL, 
	CONSTRAINT pk_branches PRIMARY KEY (project_id, name), 
	CONSTRAINT fk_branches_project_id FOREIGN KEY(project_id) REFERENCES projects (id), 
	CONSTRAINT fk_branches_tip_id FOREIGN KEY(tip_id) REFERENCES revisions (id)
);
INSERT INTO "branches" VALUES(1,'main',3);
CREATE TABLE findings (
	id INTEGER NOT NULL, 
	run_id INTEGER NOT NULL, 
	fingerprint VARCHAR NOT NULL, 
	finding JSON NOT NULL, 
	CONSTRAINT pk_findings PRIMARY KEY (id), 
	CONSTRAINT fk_findings_run_id FOREIGN KEY(run_id) REFERENCES runs (id), 
	CONSTRAINT uq_findings_run_id_fingerprint UNIQUE (run_id, fingerprint)
);
INSERT INTO "findings" VALUES(1,2,'a','{"kind": "illegal_access", "message": "read a", "access": "read", "size": 4, "stack": [], "element": null, "place": null, "log": "", "fingerprint": "a", "detector": "memcheck", "also_detected_by": [], "file": "a.cu", "line": 3, "source": null, "case": "cast/float32>float16", "cases": ["cast/float32>float16"], "smallest": null, "repro": null}');
INSERT INTO "findings" VALUES(2,4,'a','{"kind": "illegal_access", "message": "read a", "access": "read", "size": 4, "stack": [], "element": null, "place": null, "log": "", "fingerprint": "a", "detector": "memcheck", "also_detected_by": [], "file": "a.cu", "line": 3, "source": null, "case": "cast/float32>float16", "cases": ["cast/float32>float16"], "smallest": null, "repro": null}');
INSERT INTO "findings" VALUES(3,5,'a','{"kind": "illegal_access", "message": "read a", "access": "read", "size": 4, "stack": [], "element": null, "place": null, "log": "", "fingerprint": "a", "detector": "memcheck", "also_detected_by": [], "file": "a.cu", "line": 3, "source": null, "case": "cast/float32>float16", "cases": ["cast/float32>float16"], "smallest": null, "repro": null}');
CREATE TABLE found_cases (
	id INTEGER NOT NULL, 
	project_id INTEGER NOT NULL, 
	fingerprint VARCHAR NOT NULL, 
	"case" JSON NOT NULL, 
	CONSTRAINT pk_found_cases PRIMARY KEY (id), 
	CONSTRAINT fk_found_cases_project_id FOREIGN KEY(project_id) REFERENCES projects (id), 
	CONSTRAINT uq_found_cases_project_id_fingerprint UNIQUE (project_id, fingerprint)
);
CREATE TABLE hunts (
	id INTEGER NOT NULL, 
	good_id INTEGER NOT NULL, 
	bad_id INTEGER NOT NULL, 
	commits JSON NOT NULL, 
	branch VARCHAR, 
	is_local BOOLEAN NOT NULL, 
	target VARCHAR, 
	suite VARCHAR NOT NULL, 
	seed BIGINT NOT NULL, 
	options JSON NOT NULL, 
	needs VARCHAR NOT NULL, 
	budget INTEGER NOT NULL, 
	status VARCHAR NOT NULL, 
	reason VARCHAR, 
	confirmed JSON NOT NULL, 
	causes JSON NOT NULL, 
	is_announced BOOLEAN NOT NULL, 
	created_at DATETIME NOT NULL, 
	finished_at DATETIME, 
	symptoms JSON NOT NULL, 
	CONSTRAINT pk_hunts PRIMARY KEY (id), 
	CONSTRAINT fk_hunts_bad_id FOREIGN KEY(bad_id) REFERENCES revisions (id), 
	CONSTRAINT fk_hunts_good_id FOREIGN KEY(good_id) REFERENCES revisions (id)
);
INSERT INTO "hunts" VALUES(1,2,3,'["8c0438692bf378ffb8c4074a7c801e6ba30a8dfd", "bf6b3c8beebb74cf4afc287872854fd250856b56"]','main',0,'NVIDIA H100 80GB HBM3 (sm_90)','quick',0,'{}','{}',60,'culprit',NULL,'["a"]','[{"commits": ["bf6b3c8beebb74cf4afc287872854fd250856b56"], "symptoms": ["a"]}]',0,'2026-12-25 18:06:33.021728','2026-12-25 18:06:33.100916','[{"kind": "finding", "key": "a", "title": "Illegal read of 4 bytes, a.cu:3", "cases": ["cast/float32>float16", "found/a"], "detector": "memcheck", "nature": "illegal_access read"}]');
INSERT INTO "hunts" VALUES(2,2,3,'["8c0438692bf378ffb8c4074a7c801e6ba30a8dfd", "bf6b3c8beebb74cf4afc287872854fd250856b56"]','main',0,'NVIDIA H100 80GB HBM3 (sm_90)','quick',0,'{}','{}',60,'culprit',NULL,'["device:time/one"]','[{"commits": ["bf6b3c8beebb74cf4afc287872854fd250856b56"], "symptoms": ["device:time/one"]}]',0,'2026-12-25 18:06:33.284501','2026-12-25 18:06:33.321828','[{"kind": "slowdown", "key": "device:time/one", "title": "time/one (device time)", "cases": ["time/one"], "metric": "device", "before": {"rounds": 8, "mean": -9.210474490318294, "variance": 3.720850471777545e-06, "typical": 9.991521753531515e-05}}]');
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
INSERT INTO "jobs" VALUES(1,2,'0991254df7cdce241a6e790fbc34c962',4,NULL,'null');
INSERT INTO "jobs" VALUES(2,2,'5f8a51bebdab679d7ab71d79b088ad52',4,NULL,'null');
INSERT INTO "jobs" VALUES(3,2,'efdc883a249f07942b76f961069fb1d8',4,NULL,'null');
INSERT INTO "jobs" VALUES(4,2,'97d6bd32cc2b6c90b55fb47af64a6111',4,NULL,'null');
INSERT INTO "jobs" VALUES(5,2,'65e26d0e87f1754c21b23830a187e040',4,NULL,'null');
CREATE TABLE messages (
	id INTEGER NOT NULL, 
	address_digest VARCHAR NOT NULL, 
	title VARCHAR NOT NULL, 
	body VARCHAR NOT NULL, 
	attempts INTEGER NOT NULL, 
	due_at DATETIME, 
	sent_at DATETIME, 
	CONSTRAINT pk_messages PRIMARY KEY (id)
);
CREATE TABLE nights (
	host VARCHAR NOT NULL, 
	token_id INTEGER NOT NULL, 
	started_at DATETIME NOT NULL, 
	finished_at DATETIME, 
	overdue_at DATETIME, 
	run_ids JSON NOT NULL, 
	CONSTRAINT pk_nights PRIMARY KEY (host), 
	CONSTRAINT fk_nights_token_id FOREIGN KEY(token_id) REFERENCES tokens (id)
);
CREATE TABLE notes (
	id INTEGER NOT NULL, 
	alert_id INTEGER NOT NULL, 
	author VARCHAR NOT NULL, 
	state VARCHAR, 
	text VARCHAR NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_notes PRIMARY KEY (id), 
	CONSTRAINT fk_notes_alert_id FOREIGN KEY(alert_id) REFERENCES alerts (id)
);
INSERT INTO "notes" VALUES(1,1,'submit','acknowledged','Looking','2026-12-25 18:06:33.345949');
CREATE TABLE past_leases (
	"key" VARCHAR NOT NULL, 
	run_id INTEGER NOT NULL, 
	token_id INTEGER NOT NULL, 
	target VARCHAR NOT NULL, 
	CONSTRAINT pk_past_leases PRIMARY KEY ("key"), 
	CONSTRAINT fk_past_leases_run_id FOREIGN KEY(run_id) REFERENCES runs (id), 
	CONSTRAINT fk_past_leases_token_id FOREIGN KEY(token_id) REFERENCES tokens (id)
);
CREATE TABLE probes (
	run_id INTEGER NOT NULL, 
	hunt_id INTEGER NOT NULL, 
	question JSON NOT NULL, 
	answer JSON, 
	CONSTRAINT pk_probes PRIMARY KEY (run_id), 
	CONSTRAINT fk_probes_hunt_id FOREIGN KEY(hunt_id) REFERENCES hunts (id), 
	CONSTRAINT fk_probes_run_id FOREIGN KEY(run_id) REFERENCES runs (id)
);
INSERT INTO "probes" VALUES(3,1,'{"purpose": "ends", "head": 0, "symptoms": ["a"]}','{"a": {"shown": false}}');
INSERT INTO "probes" VALUES(4,1,'{"purpose": "ends", "head": 1, "symptoms": ["a"]}','{"a": {"shown": true}}');
INSERT INTO "probes" VALUES(5,2,'{"purpose": "ends", "head": 1, "symptoms": ["device:time/one"], "base": 0}','{"device:time/one": {"shown": true, "ratio": 1.4978015098473243, "interval": [1.4888853237366437, 1.5067710905166674], "threshold": 0.03}}');
CREATE TABLE projects (
	id INTEGER NOT NULL, 
	name VARCHAR NOT NULL, 
	repository VARCHAR, 
	subject VARCHAR, 
	config VARCHAR, 
	created_at DATETIME NOT NULL, watched JSON DEFAULT '[]' NOT NULL, 
	CONSTRAINT pk_projects PRIMARY KEY (id), 
	CONSTRAINT uq_projects_name UNIQUE (name)
);
INSERT INTO "projects" VALUES(1,'mine','/no/such/repository',NULL,NULL,'2026-12-25 18:06:32.695912','[]');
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
INSERT INTO "revisions" VALUES(2,1,'commit','8c0438692bf378ffb8c4074a7c801e6ba30a8dfd','8ed52d67205f1c4c8168b969abbc47347f790373',1,'Good','copyhunt tests','2026-01-05 08:00:00.000000');
INSERT INTO "revisions" VALUES(3,1,'commit','bf6b3c8beebb74cf4afc287872854fd250856b56','8c0438692bf378ffb8c4074a7c801e6ba30a8dfd',2,'Faulty and slower','copyhunt tests','2026-01-05 08:00:00.000000');
CREATE TABLE runners (
	name VARCHAR NOT NULL, 
	target JSON NOT NULL, 
	seen_at DATETIME NOT NULL, equipment JSON, 
	CONSTRAINT pk_runners PRIMARY KEY (name)
);
INSERT INTO "runners" VALUES('NVIDIA H100 80GB HBM3 (sm_90)','{"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}','2026-12-25 18:06:33.335371','{"gpu_memory_gib": 0.0, "tools": []}');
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
	finished_at DATETIME, origin VARCHAR DEFAULT 'submit' NOT NULL, priority INTEGER DEFAULT '0' NOT NULL, needs VARCHAR DEFAULT '{}' NOT NULL, against JSON, runner VARCHAR, brief JSON, file_digest VARCHAR, review_due VARCHAR, 
	CONSTRAINT pk_runs PRIMARY KEY (id), 
	CONSTRAINT fk_runs_revision_id FOREIGN KEY(revision_id) REFERENCES revisions (id)
);
INSERT INTO "runs" VALUES(1,2,'quick',0,'NVIDIA H100 80GB HBM3 (sm_90)','{}',0,'done','NVIDIA H100 80GB HBM3 (sm_90)','clean',NULL,'{"revision": "8c0438692bf378ffb8c4074a7c801e6ba30a8dfd", "suite": "quick", "seed": 0, "target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "environment": {"driver_version": "570"}, "build_error": null, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0}, {"name": "memcheck", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0}], "cases": ["cast/float32>float16", "cast/int32>int32", "time/one", "time/two"], "unsupported": {}, "skipped": {}, "timings": [], "format_version": 1, "harness": 1, "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "baseline": null, "disturbances": [], "timing_only": false}','2026-12-25 18:06:32.809705','2026-12-25 18:06:32.890073','submit',0,'{}','null','NVIDIA H100 80GB HBM3 (sm_90)','{"target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "harness": 1, "environment": {"driver_version": "570"}, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0}, {"name": "memcheck", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0}], "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "disturbances": []}',NULL,NULL);
INSERT INTO "runs" VALUES(2,3,'quick',0,'NVIDIA H100 80GB HBM3 (sm_90)','{}',0,'done','NVIDIA H100 80GB HBM3 (sm_90)','faults',NULL,'{"revision": "bf6b3c8beebb74cf4afc287872854fd250856b56", "suite": "quick", "seed": 0, "target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "environment": {"driver_version": "570"}, "build_error": null, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0}, {"name": "memcheck", "status": "faults", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0}], "cases": ["cast/float32>float16", "cast/int32>int32", "time/one", "time/two"], "unsupported": {}, "skipped": {}, "timings": [], "format_version": 1, "harness": 1, "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "baseline": null, "disturbances": [], "timing_only": false}','2026-12-25 18:06:32.980985','2026-12-25 18:06:33.005676','submit',0,'{}','null','NVIDIA H100 80GB HBM3 (sm_90)','{"target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "harness": 1, "environment": {"driver_version": "570"}, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0}, {"name": "memcheck", "status": "faults", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0}], "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "disturbances": []}',NULL,NULL);
INSERT INTO "runs" VALUES(3,2,'quick',0,'NVIDIA H100 80GB HBM3 (sm_90)','{"cases": ["cast/float32>float16", "found/a"], "rounds": 0, "checks": ["memcheck"]}',1,'done','NVIDIA H100 80GB HBM3 (sm_90)','clean',NULL,'{"revision": "8c0438692bf378ffb8c4074a7c801e6ba30a8dfd", "suite": "quick", "seed": 0, "target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "environment": {"driver_version": "570"}, "build_error": null, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0}, {"name": "memcheck", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0}], "cases": ["cast/float32>float16", "cast/int32>int32", "time/one", "time/two"], "unsupported": {}, "skipped": {}, "timings": [], "format_version": 1, "harness": 1, "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "baseline": null, "disturbances": [], "timing_only": false}','2026-12-25 18:06:33.029612','2026-12-25 18:06:33.055764','hunt',10,'{}','null','NVIDIA H100 80GB HBM3 (sm_90)','{"target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "harness": 1, "environment": {"driver_version": "570"}, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0}, {"name": "memcheck", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0}], "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "disturbances": []}',NULL,NULL);
INSERT INTO "runs" VALUES(4,3,'quick',0,'NVIDIA H100 80GB HBM3 (sm_90)','{"cases": ["cast/float32>float16", "found/a"], "rounds": 0, "checks": ["memcheck"]}',1,'done','NVIDIA H100 80GB HBM3 (sm_90)','faults',NULL,'{"revision": "bf6b3c8beebb74cf4afc287872854fd250856b56", "suite": "quick", "seed": 0, "target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "environment": {"driver_version": "570"}, "build_error": null, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0}, {"name": "memcheck", "status": "faults", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0}], "cases": ["cast/float32>float16", "cast/int32>int32", "time/one", "time/two"], "unsupported": {}, "skipped": {}, "timings": [], "format_version": 1, "harness": 1, "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "baseline": null, "disturbances": [], "timing_only": false}','2026-12-25 18:06:33.069523','2026-12-25 18:06:33.093031','hunt',10,'{}','null','NVIDIA H100 80GB HBM3 (sm_90)','{"target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "harness": 1, "environment": {"driver_version": "570"}, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0}, {"name": "memcheck", "status": "faults", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0}], "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "disturbances": []}',NULL,NULL);
INSERT INTO "runs" VALUES(5,3,'quick',0,'NVIDIA H100 80GB HBM3 (sm_90)','{"cases": ["time/one"], "checks": ["values"]}',1,'done','NVIDIA H100 80GB HBM3 (sm_90)','faults',NULL,'{"revision": "bf6b3c8beebb74cf4afc287872854fd250856b56", "suite": "quick", "seed": 0, "target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "environment": {"driver_version": "570"}, "build_error": null, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0}, {"name": "memcheck", "status": "faults", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0}], "cases": ["cast/float32>float16", "cast/int32>int32", "time/one", "time/two"], "unsupported": {}, "skipped": {}, "timings": [], "format_version": 1, "harness": 1, "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "baseline": {"revision": "8c0438692bf378ffb8c4074a7c801e6ba30a8dfd", "timings": [], "problem": null}, "disturbances": [], "timing_only": false}','2026-12-25 18:06:33.286837','2026-12-25 18:06:33.311475','hunt',10,'{}','{"revision": "8c0438692bf378ffb8c4074a7c801e6ba30a8dfd", "metrics": ["device"]}','NVIDIA H100 80GB HBM3 (sm_90)','{"target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "harness": 1, "environment": {"driver_version": "570"}, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0}, {"name": "memcheck", "status": "faults", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0}], "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "disturbances": []}',NULL,NULL);
CREATE TABLE submissions (
	token_id INTEGER NOT NULL, 
	"key" VARCHAR NOT NULL, 
	request JSON NOT NULL, 
	run_ids JSON NOT NULL, 
	CONSTRAINT pk_submissions PRIMARY KEY (token_id, "key"), 
	CONSTRAINT fk_submissions_token_id FOREIGN KEY(token_id) REFERENCES tokens (id)
);
CREATE TABLE timings (
	id INTEGER NOT NULL, 
	run_id INTEGER NOT NULL, 
	is_baseline BOOLEAN NOT NULL, 
	"case" VARCHAR NOT NULL, 
	digest VARCHAR NOT NULL, 
	bytes_moved BIGINT NOT NULL, 
	"limit" DOUBLE, 
	unit VARCHAR NOT NULL, 
	higher_is_better BOOLEAN NOT NULL, 
	levels BLOB NOT NULL, 
	samples BLOB NOT NULL, 
	CONSTRAINT pk_timings PRIMARY KEY (id), 
	CONSTRAINT fk_timings_run_id FOREIGN KEY(run_id) REFERENCES runs (id), 
	CONSTRAINT uq_timings_run_id_is_baseline_case UNIQUE (run_id, is_baseline, "case")
);
INSERT INTO "timings" VALUES(1,1,0,'time/one','d',1048576,9.0e-05,'s',0,X'0000000000002040DC4677122FA21BC071F30A1B412DC53EAF1E428C265F503F0000000000002040621EF94FC36B22C0E996F12D7736CF3EFE2BE35D32311A3F',X'00000000000020400000000000002040000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03FDB767624346A503F94EA02B29656503F4F71F9259A5C503FD42C6F796965503FD6003B3BC759503F0FCC8AF2B261503F853441A5CE63503F5E88510D555B503F39ECAA1951251A3F7639921C7D391A3FAEFFC9B237441A3FFCBF0CE8332E1A3F55E3A57168321A3F2DA64C67F94C1A3F9E337996622F1A3FA874204AFC2F1A3F');
INSERT INTO "timings" VALUES(2,1,0,'time/two','d',1048576,9.0e-05,'s',0,X'000000000000204024F7153E51A11BC0262C7C42B212E53EE4B8EF092463503F0000000000002040CAD5E56CF06B22C0B8CD7EA1E2D8DD3E38F6294F61341A3F',X'00000000000020400000000000002040000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03FBD3286A17876503F121463D97555503F7696AB38FC68503F30D085057F51503F53DB33DB4B5D503F395A40F4EA6E503F4CA0B6D68C6C503FB1FDE6AEBE5A503F80AA7C05CC301A3FEF41D798F6371A3F021FBF1B00261A3FA0B6F6544C3E1A3F4263D1D0C8541A3FA3FE1558B2241A3FD6532E6C4A1C1A3F9F85FD50C13A1A3F');
INSERT INTO "timings" VALUES(3,2,0,'time/one','d',1048576,9.0e-05,'s',0,X'00000000000020400CC7FF82A2A11BC0E5230A87EE27CF3EF4B48EBA2161503F0000000000002040E6583C3BA09B21C00090131981AACC3E926D3ED50EAE233F',X'00000000000020400000000000002040000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03FB10E36024E61503F5B72D0977071503F385BE772F560503FE5CD7808E161503F52D9E9ECB360503FD0BA6783FE59503F1D341725F367503F273DE9603257503FA6E40336E8B4233FAB2728C63FA9233F143B98083CAE233F350C9BB999A3233F927626DEE69F233F34ABA16E49BB233F0FA0E4A1E1AD233F1A47C09C50B5233F');
INSERT INTO "timings" VALUES(4,2,0,'time/two','d',1048576,9.0e-05,'s',0,X'0000000000002040CDA0ACA651A11BC073608A4990E9E03E986FC29B9664503F0000000000002040F77407839E6B22C019875A993262CF3E182F68CA20381A3F',X'00000000000020400000000000002040000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F6A50D8AADF63503FB19E5D353678503FC78EAC8C4D65503F30FAC355AA59503F5FBF492FC068503F90079B25DF65503F724C4031D54E503F7F93EBEB5461503F109749DB0A441A3FAA1155B3A3411A3FB95791A054321A3F6E1C925F9C261A3FBC8A7CFD7A3D1A3F54C430E281271A3F85C8C87AAA481A3F73D35397C6321A3F');
INSERT INTO "timings" VALUES(5,5,0,'time/one','d',1048576,9.0e-05,'s',0,X'00000000000020406C7A62D558A21BC02AC3218DB950B33EB6A4523B925D503F0000000000002040A4A12D968D9C21C0774F041638AFD43EE040473986A2233F',X'00000000000020400000000000002040000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F88EE51CA8B5A503FF3DB4DC58A5D503F1EC71A74805B503F786D57B1995D503F096E8073205C503F2305CEE81F5F503F76EDEC014F64503F9F982EA24F67503FD54A191DFD9D233FD3911D18969F233F05A96D45D8A4233FA1BEBE75CEA9233F90C6140926AA233F684175E39694233FDF81106F51BA233FBAD8202D34A0233F');
INSERT INTO "timings" VALUES(6,5,1,'time/one','d',1048576,9.0e-05,'s',0,X'00000000000020407429B49843A21BC066AC77794EEDD63EEB0F325F035E503F000000000000204010E91B76666B22C0C99A829A2BE5D73E3BBA6A638C391A3F',X'00000000000020400000000000002040000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F646B22C78B71503FF6E5E2E0F556503F9324F947375A503F90A41DDF3160503F8C7F01A26F60503F467B46DFD45B503F6115D9FF7768503F639136FC2F53503FE033B4110C451A3F0A047462E82B1A3F3926CF61AF471A3F2B9BEE9566311A3F4BFDF3CB1B241A3FAFAD9310EA3C1A3FE32E46BAD1541A3FC7C641B62E361A3F');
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
INSERT INTO "tokens" VALUES(1,'first admin','admin','4dce6cbc1a46c67782cd4e26c2f9fa70c0a013e5989cb52668fe923d21e1653e','2026-12-25 18:06:32.567011',NULL);
INSERT INTO "tokens" VALUES(2,'read','read','11eba805f2b4ed0b71bbce74bbe694c20b35a7404d26e5a3fbf02b20397fcab8','2026-12-25 18:06:32.691002',NULL);
INSERT INTO "tokens" VALUES(3,'submit','submit','3eb31b28a47d680f4f6c029d764be0edea58cad1dc4194ba0506ac60cdb231fd','2026-12-25 18:06:32.691008',NULL);
INSERT INTO "tokens" VALUES(4,'runner','runner','b0bdecf76a50efc5b53ffff2df386eed1eee884a80404809da641fc832317783','2026-12-25 18:06:32.691010',NULL);
INSERT INTO "tokens" VALUES(5,'admin','admin','7aedc93108f681280f954419d56d0614eeb67218b6c0be1f07057b3b2580b462','2026-12-25 18:06:32.691010',NULL);
CREATE INDEX ix_revisions_project_id_depth ON revisions (project_id, depth);
CREATE INDEX ix_runs_revision_id ON runs (revision_id);
CREATE INDEX ix_runs_status ON runs (status);
CREATE INDEX ix_findings_fingerprint ON findings (fingerprint);
CREATE INDEX ix_jobs_lease_ends_at ON jobs (lease_ends_at);
CREATE INDEX ix_messages_due_at ON messages (due_at);
CREATE INDEX ix_hunts_bad_id ON hunts (bad_id);
CREATE INDEX ix_hunts_status ON hunts (status);
CREATE INDEX ix_alerts_hunt_id ON alerts (hunt_id);
CREATE INDEX ix_alerts_project_id ON alerts (project_id);
CREATE INDEX ix_alerts_state ON alerts (state);
CREATE INDEX ix_probes_hunt_id ON probes (hunt_id);
CREATE INDEX ix_notes_alert_id ON notes (alert_id);
CREATE INDEX ix_runs_file_digest ON runs (file_digest);
CREATE INDEX ix_runs_review_due ON runs (review_due);
COMMIT;

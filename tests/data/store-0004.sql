BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0004');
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
	symptoms JSON NOT NULL, footprint JSON, 
	CONSTRAINT pk_alerts PRIMARY KEY (id), 
	CONSTRAINT fk_alerts_project_id FOREIGN KEY(project_id) REFERENCES projects (id), 
	CONSTRAINT fk_alerts_run_id FOREIGN KEY(run_id) REFERENCES runs (id), 
	CONSTRAINT fk_alerts_hunt_id FOREIGN KEY(hunt_id) REFERENCES hunts (id)
);
INSERT INTO "alerts" VALUES(1,1,'main','NVIDIA H100 80GB HBM3 (sm_90)','finding','a','Illegal read of 4 bytes, a.cu:3','open',2,1,0,'2026-12-27 06:14:40.706441','[{"kind": "finding", "key": "a", "title": "Illegal read of 4 bytes, a.cu:3", "cases": ["cast/float32>float16", "found/a"], "detector": "memcheck", "nature": "illegal_access read"}]','{"fingerprints": ["a"], "nature": "illegal_access read", "cases": {"memcheck": ["cast/float32>float16"]}, "site": {"file": "a.cu", "line": 3}, "in_command": true}');
INSERT INTO "alerts" VALUES(2,1,'main','NVIDIA H100 80GB HBM3 (sm_90)','slowdown','hunt 2','time/one is 9.8% slower','open',9,2,0,'2026-12-27 06:14:41.237411','[{"kind": "slowdown", "key": "device:time/one", "title": "time/one (device time)", "cases": ["time/one"], "metric": "device", "before": {"rounds": 8, "mean": -9.210474490318294, "variance": 3.720850471777545e-06, "typical": 9.991521753531515e-05}, "ratio": 1.0983877738880394}]',NULL);
CREATE TABLE branches (
	project_id INTEGER NOT NULL, 
	name VARCHAR NOT NULL, 
	tip_id INTEGER NOT NULL, 
	CONSTRAINT pk_branches PRIMARY KEY (project_id, name), 
	CONSTRAINT fk_branches_project_id FOREIGN KEY(project_id) REFERENCES projects (id), 
	CONSTRAINT fk_branches_tip_id FOREIGN KEY(tip_id) REFERENCES revisions (id)
);
INSERT INTO "branches" VALUES(1,'main',4);
CREATE TABLE findings (
	id INTEGER NOT NULL, 
	run_id INTEGER NOT NULL, 
	fingerprint VARCHAR NOT NULL, 
	finding JSON NOT NULL, 
	CONSTRAINT pk_findings PRIMARY KEY (id), 
	CONSTRAINT uq_findings_run_id_fingerprint UNIQUE (run_id, fingerprint), 
	CONSTRAINT fk_findings_run_id FOREIGN KEY(run_id) REFERENCES runs (id)
);
INSERT INTO "findings" VALUES(1,2,'a','{"kind": "illegal_access", "message": "read a", "access": "read", "size": 4, "stack": [], "element": null, "place": null, "log": "", "fingerprint": "a", "detector": "memcheck", "also_detected_by": [], "file": "a.cu", "line": 3, "source": null, "case": "cast/float32>float16", "cases": ["cast/float32>float16"], "smallest": null, "repro": null, "operator": null}');
INSERT INTO "findings" VALUES(2,4,'a','{"kind": "illegal_access", "message": "read a", "access": "read", "size": 4, "stack": [], "element": null, "place": null, "log": "", "fingerprint": "a", "detector": "memcheck", "also_detected_by": [], "file": "a.cu", "line": 3, "source": null, "case": "cast/float32>float16", "cases": ["cast/float32>float16"], "smallest": null, "repro": null, "operator": null}');
INSERT INTO "findings" VALUES(3,6,'a','{"kind": "illegal_access", "message": "read a", "access": "read", "size": 4, "stack": [], "element": null, "place": null, "log": "", "fingerprint": "a", "detector": "memcheck", "also_detected_by": [], "file": "a.cu", "line": 3, "source": null, "case": "cast/float32>float16", "cases": ["cast/float32>float16"], "smallest": null, "repro": null, "operator": null}');
INSERT INTO "findings" VALUES(4,8,'a','{"kind": "illegal_access", "message": "read a", "access": "read", "size": 4, "stack": [], "element": null, "place": null, "log": "", "fingerprint": "a", "detector": "memcheck", "also_detected_by": [], "file": "a.cu", "line": 3, "source": null, "case": "cast/float32>float16", "cases": ["cast/float32>float16"], "smallest": null, "repro": null, "operator": null}');
INSERT INTO "findings" VALUES(5,9,'a','{"kind": "illegal_access", "message": "read a", "access": "read", "size": 4, "stack": [], "element": null, "place": null, "log": "", "fingerprint": "a", "detector": "memcheck", "also_detected_by": [], "file": "a.cu", "line": 3, "source": null, "case": "cast/float32>float16", "cases": ["cast/float32>float16"], "smallest": null, "repro": null, "operator": null}');
INSERT INTO "findings" VALUES(6,11,'a','{"kind": "illegal_access", "message": "read a", "access": "read", "size": 4, "stack": [], "element": null, "place": null, "log": "", "fingerprint": "a", "detector": "memcheck", "also_detected_by": [], "file": "a.cu", "line": 3, "source": null, "case": "cast/float32>float16", "cases": ["cast/float32>float16"], "smallest": null, "repro": null, "operator": null}');
INSERT INTO "findings" VALUES(7,12,'a','{"kind": "illegal_access", "message": "read a", "access": "read", "size": 4, "stack": [], "element": null, "place": null, "log": "", "fingerprint": "a", "detector": "memcheck", "also_detected_by": [], "file": "a.cu", "line": 3, "source": null, "case": "cast/float32>float16", "cases": ["cast/float32>float16"], "smallest": null, "repro": null, "operator": null}');
CREATE TABLE found_cases (
	id INTEGER NOT NULL, 
	project_id INTEGER NOT NULL, 
	fingerprint VARCHAR NOT NULL, 
	"case" JSON NOT NULL, 
	CONSTRAINT pk_found_cases PRIMARY KEY (id), 
	CONSTRAINT uq_found_cases_project_id_fingerprint UNIQUE (project_id, fingerprint), 
	CONSTRAINT fk_found_cases_project_id FOREIGN KEY(project_id) REFERENCES projects (id)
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
	CONSTRAINT fk_hunts_good_id FOREIGN KEY(good_id) REFERENCES revisions (id), 
	CONSTRAINT fk_hunts_bad_id FOREIGN KEY(bad_id) REFERENCES revisions (id)
);
INSERT INTO "hunts" VALUES(1,1,4,'["8ed52d67205f1c4c8168b969abbc47347f790373", "dec8e67839985a3117bada5375d89d53324c2598", "4079e9de8c524591841885b05b6a73729d26f204", "4a2adf5acdb37569451e0b4274a94631a63c43e2"]','main',0,'NVIDIA H100 80GB HBM3 (sm_90)','quick',0,'{}','{}',60,'culprit',NULL,'["a"]','[{"commits": ["4079e9de8c524591841885b05b6a73729d26f204"], "symptoms": ["a"]}]',0,'2026-12-27 06:14:40.715305','2026-12-27 06:14:41.124478','[{"kind": "finding", "key": "a", "title": "Illegal read of 4 bytes, a.cu:3", "cases": ["cast/float32>float16", "found/a"], "detector": "memcheck", "nature": "illegal_access read"}]');
INSERT INTO "hunts" VALUES(2,1,4,'["8ed52d67205f1c4c8168b969abbc47347f790373", "dec8e67839985a3117bada5375d89d53324c2598", "4079e9de8c524591841885b05b6a73729d26f204", "4a2adf5acdb37569451e0b4274a94631a63c43e2"]','main',0,'NVIDIA H100 80GB HBM3 (sm_90)','quick',0,'{}','{}',60,'culprit',NULL,'["device:time/one"]','[{"commits": ["4079e9de8c524591841885b05b6a73729d26f204"], "symptoms": ["device:time/one"]}]',0,'2026-12-27 06:14:41.155491','2026-12-27 06:14:41.447253','[{"kind": "slowdown", "key": "device:time/one", "title": "time/one (device time)", "cases": ["time/one"], "metric": "device", "before": {"rounds": 8, "mean": -9.210474490318294, "variance": 3.720850471777545e-06, "typical": 9.991521753531515e-05}}]');
CREATE TABLE jobs (
	run_id INTEGER NOT NULL, 
	attempts_left INTEGER NOT NULL, 
	lease_key VARCHAR, 
	leased_to INTEGER, 
	lease_ends_at DATETIME, 
	stage JSON, 
	CONSTRAINT pk_jobs PRIMARY KEY (run_id), 
	CONSTRAINT fk_jobs_run_id FOREIGN KEY(run_id) REFERENCES runs (id), 
	CONSTRAINT uq_jobs_lease_key UNIQUE (lease_key), 
	CONSTRAINT fk_jobs_leased_to FOREIGN KEY(leased_to) REFERENCES tokens (id)
);
INSERT INTO "jobs" VALUES(1,2,'a8ae0399fd74d7517d674901bb03631e',4,NULL,'null');
INSERT INTO "jobs" VALUES(2,2,'a1979464de29b8d3e6176d1d61eb452c',4,NULL,'null');
INSERT INTO "jobs" VALUES(3,2,'36379fb2e0a6be54fd898f3bc9a67dfc',4,NULL,'null');
INSERT INTO "jobs" VALUES(4,2,'ea8579da12a93cc53d0ef94e08b181e9',4,NULL,'null');
INSERT INTO "jobs" VALUES(5,2,'03ace1a5b0a476625c7fb02b134562ae',4,NULL,'null');
INSERT INTO "jobs" VALUES(6,2,'9746ae27d9e038244c665e4858df8f89',4,NULL,'null');
INSERT INTO "jobs" VALUES(7,2,'491ab6d07fe10647a8df6f26e165752a',4,NULL,'null');
INSERT INTO "jobs" VALUES(8,2,'e0f59858d4efd4ff5d7e95cd6247219b',4,NULL,'null');
INSERT INTO "jobs" VALUES(9,2,'0926da6f490d23be016a91bc86eb3017',4,NULL,'null');
INSERT INTO "jobs" VALUES(10,2,'2345cde4aa12bc03a90a8cefaaf76564',4,NULL,'null');
INSERT INTO "jobs" VALUES(11,2,'34004bda86184c3b96d62ba8fda86800',4,NULL,'null');
INSERT INTO "jobs" VALUES(12,2,'53c879c70f37b9b801018d3a8b27d7bc',4,NULL,'null');
CREATE TABLE level_sets (
	run_id INTEGER NOT NULL, 
	cases VARCHAR NOT NULL, 
	levels BLOB NOT NULL, 
	CONSTRAINT pk_level_sets PRIMARY KEY (run_id), 
	CONSTRAINT fk_level_sets_run_id FOREIGN KEY(run_id) REFERENCES runs (id)
);
INSERT INTO "level_sets" VALUES(1,'1eab477cadd7a4dc',X'0000000000002040DC4677122FA21BC071F30A1B412DC53EAF1E428C265F503F0000000000002040621EF94FC36B22C0E996F12D7736CF3EFE2BE35D32311A3F000000000000204024F7153E51A11BC0262C7C42B212E53EE4B8EF092463503F0000000000002040CAD5E56CF06B22C0B8CD7EA1E2D8DD3E38F6294F61341A3F');
INSERT INTO "level_sets" VALUES(2,'1eab477cadd7a4dc',X'00000000000020400CC7FF82A2A11BC0E5230A87EE27CF3EF4B48EBA2161503F00000000000020401ADDAFDB6C3A22C09D9C131981AACC3EA38F5BD226DD1C3F0000000000002040CDA0ACA651A11BC073608A4990E9E03E986FC29B9664503F0000000000002040F77407839E6B22C019875A993262CF3E182F68CA20381A3F');
INSERT INTO "level_sets" VALUES(9,'b33bfd83f76cb742',X'00000000000020406C7A62D558A21BC02AC3218DB950B33EB6A4523B925D503F0000000000002040D825A1365A3B22C0B356041638AFD43EE21A02543CCC1C3F');
INSERT INTO "level_sets" VALUES(10,'b33bfd83f76cb742',X'00000000000020405D9232BD4CA21BC09F5036859E3AD03E93B0C9447A5D503F0000000000002040EE94C812666B22C0293AD6B79D10BF3E228B98F9BB3B1A3F');
INSERT INTO "level_sets" VALUES(11,'b33bfd83f76cb742',X'000000000000204032209A1C18A11BC07BB2FFDAF29CD13E84AEC80A6266503F0000000000002040D0E223ED2A3A22C0E1E85116E5A3D13EE0B27573ADDB1C3F');
INSERT INTO "level_sets" VALUES(12,'b33bfd83f76cb742',X'00000000000020409019056917A21BC086681A0DA420C03E889C4239B75E503F000000000000204067D0C468943A22C0A7084F700B61D03ECA46DADFC0D61C3F');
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
	CONSTRAINT fk_probes_run_id FOREIGN KEY(run_id) REFERENCES runs (id), 
	CONSTRAINT fk_probes_hunt_id FOREIGN KEY(hunt_id) REFERENCES hunts (id)
);
INSERT INTO "probes" VALUES(3,1,'{"purpose": "ends", "head": 0, "symptoms": ["a"]}','{"a": {"shown": false}}');
INSERT INTO "probes" VALUES(4,1,'{"purpose": "ends", "head": 3, "symptoms": ["a"]}','{"a": {"shown": true}}');
INSERT INTO "probes" VALUES(5,1,'{"purpose": "bisect", "head": 1, "symptoms": ["a"]}','{"a": {"shown": false}}');
INSERT INTO "probes" VALUES(6,1,'{"purpose": "bisect", "head": 2, "symptoms": ["a"]}','{"a": {"shown": true}}');
INSERT INTO "probes" VALUES(7,1,'{"purpose": "confirm", "head": 1, "symptoms": ["a"]}','{"a": {"shown": false}}');
INSERT INTO "probes" VALUES(8,1,'{"purpose": "confirm", "head": 2, "symptoms": ["a"]}','{"a": {"shown": true}}');
INSERT INTO "probes" VALUES(9,2,'{"purpose": "ends", "head": 3, "symptoms": ["device:time/one"], "base": 0}','{"device:time/one": {"shown": true, "ratio": 1.0983877738880394, "interval": [1.0918492374068733, 1.1049654663788915], "threshold": 0.03}}');
INSERT INTO "probes" VALUES(10,2,'{"purpose": "bisect", "head": 1, "symptoms": ["device:time/one"], "base": 0, "split": 1.04804}','{"device:time/one": {"shown": false, "ratio": 1.0007060170404556, "interval": [0.9954293498034911, 1.0060106553404946], "threshold": 0.03}}');
INSERT INTO "probes" VALUES(11,2,'{"purpose": "bisect", "head": 2, "symptoms": ["device:time/one"], "base": 0, "split": 1.04804}','{"device:time/one": {"shown": true, "ratio": 1.100827911496972, "interval": [1.0955214639501216, 1.1061600622239915], "threshold": 0.03}}');
INSERT INTO "probes" VALUES(12,2,'{"purpose": "confirm", "head": 2, "symptoms": ["device:time/one"], "base": 1}','{"device:time/one": {"shown": true, "ratio": 1.100942360827267, "interval": [1.095836517448843, 1.1060719939190198], "threshold": 0.03}}');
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
INSERT INTO "projects" VALUES(1,'mine','/no/such/repository',NULL,NULL,'2026-12-27 06:14:39.988178','[]');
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
	CONSTRAINT uq_revisions_project_id_name UNIQUE (project_id, name), 
	CONSTRAINT fk_revisions_project_id FOREIGN KEY(project_id) REFERENCES projects (id)
);
INSERT INTO "revisions" VALUES(1,1,'commit','8ed52d67205f1c4c8168b969abbc47347f790373',NULL,0,'First','copyhunt tests','2026-01-05 08:00:00.000000');
INSERT INTO "revisions" VALUES(2,1,'commit','dec8e67839985a3117bada5375d89d53324c2598','8ed52d67205f1c4c8168b969abbc47347f790373',1,'A change','copyhunt tests','2026-01-05 08:00:00.000000');
INSERT INTO "revisions" VALUES(3,1,'commit','4079e9de8c524591841885b05b6a73729d26f204','dec8e67839985a3117bada5375d89d53324c2598',2,'A change','copyhunt tests','2026-01-05 08:00:00.000000');
INSERT INTO "revisions" VALUES(4,1,'commit','4a2adf5acdb37569451e0b4274a94631a63c43e2','4079e9de8c524591841885b05b6a73729d26f204',3,'A change','copyhunt tests','2026-01-05 08:00:00.000000');
CREATE TABLE runners (
	name VARCHAR NOT NULL, 
	target JSON NOT NULL, 
	seen_at DATETIME NOT NULL, equipment JSON, 
	CONSTRAINT pk_runners PRIMARY KEY (name)
);
INSERT INTO "runners" VALUES('NVIDIA H100 80GB HBM3 (sm_90)','{"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}','2026-12-27 06:14:41.455096','{"gpu_memory_gib": 0.0, "tools": [], "declared_operators": false}');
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
	finished_at DATETIME, origin VARCHAR DEFAULT 'submit' NOT NULL, priority INTEGER DEFAULT '0' NOT NULL, needs VARCHAR DEFAULT '{}' NOT NULL, against JSON, runner VARCHAR, brief JSON, file_digest VARCHAR, review_due VARCHAR, accepted JSON DEFAULT '[]' NOT NULL, 
	CONSTRAINT pk_runs PRIMARY KEY (id), 
	CONSTRAINT fk_runs_revision_id FOREIGN KEY(revision_id) REFERENCES revisions (id)
);
INSERT INTO "runs" VALUES(1,1,'quick',0,'NVIDIA H100 80GB HBM3 (sm_90)','{}',0,'done','NVIDIA H100 80GB HBM3 (sm_90)','clean',NULL,'{"revision": "8ed52d67205f1c4c8168b969abbc47347f790373", "suite": "quick", "seed": 0, "target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "environment": {"driver_version": "570"}, "build_error": null, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}, {"name": "memcheck", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}], "cases": ["cast/float32>float16", "cast/int32>int32", "time/one", "time/two"], "unsupported": {}, "skipped": {}, "timings": [], "format_version": 1, "harness": 1, "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "baseline": null, "disturbances": [], "timing_only": false, "log": "", "coverage": null, "config_digest": "", "settings": {}, "has_own_terms": true, "operators": []}','2026-12-27 06:14:40.185681','2026-12-27 06:14:40.346440','submit',0,'{}','null','NVIDIA H100 80GB HBM3 (sm_90)','{"target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "harness": 1, "environment": {"driver_version": "570"}, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}, {"name": "memcheck", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}], "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "disturbances": [], "has_own_terms": true, "has_coverage": false}',NULL,NULL,'[]');
INSERT INTO "runs" VALUES(2,4,'quick',0,'NVIDIA H100 80GB HBM3 (sm_90)','{}',0,'done','NVIDIA H100 80GB HBM3 (sm_90)','faults',NULL,'{"revision": "4a2adf5acdb37569451e0b4274a94631a63c43e2", "suite": "quick", "seed": 0, "target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "environment": {"driver_version": "570"}, "build_error": null, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}, {"name": "memcheck", "status": "faults", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}], "cases": ["cast/float32>float16", "cast/int32>int32", "time/one", "time/two"], "unsupported": {}, "skipped": {}, "timings": [], "format_version": 1, "harness": 1, "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "baseline": null, "disturbances": [], "timing_only": false, "log": "", "coverage": null, "config_digest": "", "settings": {}, "has_own_terms": true, "operators": []}','2026-12-27 06:14:40.599210','2026-12-27 06:14:40.654784','submit',0,'{}','null','NVIDIA H100 80GB HBM3 (sm_90)','{"target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "harness": 1, "environment": {"driver_version": "570"}, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}, {"name": "memcheck", "status": "faults", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}], "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "disturbances": [], "has_own_terms": true, "has_coverage": false}',NULL,NULL,'[]');
INSERT INTO "runs" VALUES(3,1,'quick',0,'NVIDIA H100 80GB HBM3 (sm_90)','{"cases": ["cast/float32>float16", "found/a"], "rounds": 0, "checks": ["memcheck"]}',1,'done','NVIDIA H100 80GB HBM3 (sm_90)','clean',NULL,'{"revision": "8ed52d67205f1c4c8168b969abbc47347f790373", "suite": "quick", "seed": 0, "target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "environment": {"driver_version": "570"}, "build_error": null, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}, {"name": "memcheck", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}], "cases": ["cast/float32>float16", "cast/int32>int32", "time/one", "time/two"], "unsupported": {}, "skipped": {}, "timings": [], "format_version": 1, "harness": 1, "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "baseline": null, "disturbances": [], "timing_only": false, "log": "", "coverage": null, "config_digest": "", "settings": {}, "has_own_terms": true, "operators": []}','2026-12-27 06:14:40.736181','2026-12-27 06:14:40.791166','hunt',10,'{}','null','NVIDIA H100 80GB HBM3 (sm_90)','{"target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "harness": 1, "environment": {"driver_version": "570"}, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}, {"name": "memcheck", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}], "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "disturbances": [], "has_own_terms": true, "has_coverage": false}',NULL,NULL,'[]');
INSERT INTO "runs" VALUES(4,4,'quick',0,'NVIDIA H100 80GB HBM3 (sm_90)','{"cases": ["cast/float32>float16", "found/a"], "rounds": 0, "checks": ["memcheck"]}',1,'done','NVIDIA H100 80GB HBM3 (sm_90)','faults',NULL,'{"revision": "4a2adf5acdb37569451e0b4274a94631a63c43e2", "suite": "quick", "seed": 0, "target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "environment": {"driver_version": "570"}, "build_error": null, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}, {"name": "memcheck", "status": "faults", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}], "cases": ["cast/float32>float16", "cast/int32>int32", "time/one", "time/two"], "unsupported": {}, "skipped": {}, "timings": [], "format_version": 1, "harness": 1, "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "baseline": null, "disturbances": [], "timing_only": false, "log": "", "coverage": null, "config_digest": "", "settings": {}, "has_own_terms": true, "operators": []}','2026-12-27 06:14:40.824918','2026-12-27 06:14:40.884842','hunt',10,'{}','null','NVIDIA H100 80GB HBM3 (sm_90)','{"target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "harness": 1, "environment": {"driver_version": "570"}, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}, {"name": "memcheck", "status": "faults", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}], "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "disturbances": [], "has_own_terms": true, "has_coverage": false}',NULL,NULL,'[]');
INSERT INTO "runs" VALUES(5,2,'quick',0,'NVIDIA H100 80GB HBM3 (sm_90)','{"cases": ["cast/float32>float16", "found/a"], "rounds": 0, "checks": ["memcheck"]}',1,'done','NVIDIA H100 80GB HBM3 (sm_90)','clean',NULL,'{"revision": "dec8e67839985a3117bada5375d89d53324c2598", "suite": "quick", "seed": 0, "target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "environment": {"driver_version": "570"}, "build_error": null, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}, {"name": "memcheck", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}], "cases": ["cast/float32>float16", "cast/int32>int32", "time/one", "time/two"], "unsupported": {}, "skipped": {}, "timings": [], "format_version": 1, "harness": 1, "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "baseline": null, "disturbances": [], "timing_only": false, "log": "", "coverage": null, "config_digest": "", "settings": {}, "has_own_terms": true, "operators": []}','2026-12-27 06:14:40.912441','2026-12-27 06:14:40.952466','hunt',10,'{}','null','NVIDIA H100 80GB HBM3 (sm_90)','{"target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "harness": 1, "environment": {"driver_version": "570"}, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}, {"name": "memcheck", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}], "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "disturbances": [], "has_own_terms": true, "has_coverage": false}',NULL,NULL,'[]');
INSERT INTO "runs" VALUES(6,3,'quick',0,'NVIDIA H100 80GB HBM3 (sm_90)','{"cases": ["cast/float32>float16", "found/a"], "rounds": 0, "checks": ["memcheck"]}',1,'done','NVIDIA H100 80GB HBM3 (sm_90)','faults',NULL,'{"revision": "4079e9de8c524591841885b05b6a73729d26f204", "suite": "quick", "seed": 0, "target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "environment": {"driver_version": "570"}, "build_error": null, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}, {"name": "memcheck", "status": "faults", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}], "cases": ["cast/float32>float16", "cast/int32>int32", "time/one", "time/two"], "unsupported": {}, "skipped": {}, "timings": [], "format_version": 1, "harness": 1, "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "baseline": null, "disturbances": [], "timing_only": false, "log": "", "coverage": null, "config_digest": "", "settings": {}, "has_own_terms": true, "operators": []}','2026-12-27 06:14:40.966942','2026-12-27 06:14:41.007312','hunt',10,'{}','null','NVIDIA H100 80GB HBM3 (sm_90)','{"target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "harness": 1, "environment": {"driver_version": "570"}, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}, {"name": "memcheck", "status": "faults", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}], "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "disturbances": [], "has_own_terms": true, "has_coverage": false}',NULL,NULL,'[]');
INSERT INTO "runs" VALUES(7,2,'quick',0,'NVIDIA H100 80GB HBM3 (sm_90)','{"cases": ["cast/float32>float16", "found/a"], "rounds": 0, "checks": ["memcheck"]}',1,'done','NVIDIA H100 80GB HBM3 (sm_90)','clean',NULL,'{"revision": "dec8e67839985a3117bada5375d89d53324c2598", "suite": "quick", "seed": 0, "target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "environment": {"driver_version": "570"}, "build_error": null, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}, {"name": "memcheck", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}], "cases": ["cast/float32>float16", "cast/int32>int32", "time/one", "time/two"], "unsupported": {}, "skipped": {}, "timings": [], "format_version": 1, "harness": 1, "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "baseline": null, "disturbances": [], "timing_only": false, "log": "", "coverage": null, "config_digest": "", "settings": {}, "has_own_terms": true, "operators": []}','2026-12-27 06:14:41.027491','2026-12-27 06:14:41.071086','hunt',10,'{}','null','NVIDIA H100 80GB HBM3 (sm_90)','{"target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "harness": 1, "environment": {"driver_version": "570"}, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}, {"name": "memcheck", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}], "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "disturbances": [], "has_own_terms": true, "has_coverage": false}',NULL,NULL,'[]');
INSERT INTO "runs" VALUES(8,3,'quick',0,'NVIDIA H100 80GB HBM3 (sm_90)','{"cases": ["cast/float32>float16", "found/a"], "rounds": 0, "checks": ["memcheck"]}',1,'done','NVIDIA H100 80GB HBM3 (sm_90)','faults',NULL,'{"revision": "4079e9de8c524591841885b05b6a73729d26f204", "suite": "quick", "seed": 0, "target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "environment": {"driver_version": "570"}, "build_error": null, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}, {"name": "memcheck", "status": "faults", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}], "cases": ["cast/float32>float16", "cast/int32>int32", "time/one", "time/two"], "unsupported": {}, "skipped": {}, "timings": [], "format_version": 1, "harness": 1, "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "baseline": null, "disturbances": [], "timing_only": false, "log": "", "coverage": null, "config_digest": "", "settings": {}, "has_own_terms": true, "operators": []}','2026-12-27 06:14:41.086058','2026-12-27 06:14:41.114828','hunt',10,'{}','null','NVIDIA H100 80GB HBM3 (sm_90)','{"target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "harness": 1, "environment": {"driver_version": "570"}, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}, {"name": "memcheck", "status": "faults", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}], "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "disturbances": [], "has_own_terms": true, "has_coverage": false}',NULL,NULL,'[]');
INSERT INTO "runs" VALUES(9,4,'quick',0,'NVIDIA H100 80GB HBM3 (sm_90)','{"cases": ["time/one"], "checks": ["values"]}',1,'done','NVIDIA H100 80GB HBM3 (sm_90)','faults',NULL,'{"revision": "4a2adf5acdb37569451e0b4274a94631a63c43e2", "suite": "quick", "seed": 0, "target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "environment": {"driver_version": "570"}, "build_error": null, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}, {"name": "memcheck", "status": "faults", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}], "cases": ["cast/float32>float16", "cast/int32>int32", "time/one", "time/two"], "unsupported": {}, "skipped": {}, "timings": [], "format_version": 1, "harness": 1, "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "baseline": {"revision": "8ed52d67205f1c4c8168b969abbc47347f790373", "timings": [], "problem": null}, "disturbances": [], "timing_only": false, "log": "", "coverage": null, "config_digest": "", "settings": {}, "has_own_terms": true, "operators": []}','2026-12-27 06:14:41.158043','2026-12-27 06:14:41.210829','hunt',10,'{}','{"revision": "8ed52d67205f1c4c8168b969abbc47347f790373", "metrics": ["device"]}','NVIDIA H100 80GB HBM3 (sm_90)','{"target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "harness": 1, "environment": {"driver_version": "570"}, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}, {"name": "memcheck", "status": "faults", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}], "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "disturbances": [], "has_own_terms": true, "has_coverage": false}',NULL,NULL,'[]');
INSERT INTO "runs" VALUES(10,2,'quick',0,'NVIDIA H100 80GB HBM3 (sm_90)','{"cases": ["time/one"], "checks": ["values"]}',1,'done','NVIDIA H100 80GB HBM3 (sm_90)','clean',NULL,'{"revision": "dec8e67839985a3117bada5375d89d53324c2598", "suite": "quick", "seed": 0, "target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "environment": {"driver_version": "570"}, "build_error": null, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}, {"name": "memcheck", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}], "cases": ["cast/float32>float16", "cast/int32>int32", "time/one", "time/two"], "unsupported": {}, "skipped": {}, "timings": [], "format_version": 1, "harness": 1, "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "baseline": {"revision": "8ed52d67205f1c4c8168b969abbc47347f790373", "timings": [], "problem": null}, "disturbances": [], "timing_only": false, "log": "", "coverage": null, "config_digest": "", "settings": {}, "has_own_terms": true, "operators": []}','2026-12-27 06:14:41.230638','2026-12-27 06:14:41.282961','hunt',10,'{}','{"revision": "8ed52d67205f1c4c8168b969abbc47347f790373", "metrics": ["device"], "split": 1.04804}','NVIDIA H100 80GB HBM3 (sm_90)','{"target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "harness": 1, "environment": {"driver_version": "570"}, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}, {"name": "memcheck", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}], "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "disturbances": [], "has_own_terms": true, "has_coverage": false}',NULL,NULL,'[]');
INSERT INTO "runs" VALUES(11,3,'quick',0,'NVIDIA H100 80GB HBM3 (sm_90)','{"cases": ["time/one"], "checks": ["values"]}',1,'done','NVIDIA H100 80GB HBM3 (sm_90)','faults',NULL,'{"revision": "4079e9de8c524591841885b05b6a73729d26f204", "suite": "quick", "seed": 0, "target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "environment": {"driver_version": "570"}, "build_error": null, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}, {"name": "memcheck", "status": "faults", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}], "cases": ["cast/float32>float16", "cast/int32>int32", "time/one", "time/two"], "unsupported": {}, "skipped": {}, "timings": [], "format_version": 1, "harness": 1, "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "baseline": {"revision": "8ed52d67205f1c4c8168b969abbc47347f790373", "timings": [], "problem": null}, "disturbances": [], "timing_only": false, "log": "", "coverage": null, "config_digest": "", "settings": {}, "has_own_terms": true, "operators": []}','2026-12-27 06:14:41.300859','2026-12-27 06:14:41.350181','hunt',10,'{}','{"revision": "8ed52d67205f1c4c8168b969abbc47347f790373", "metrics": ["device"], "split": 1.04804}','NVIDIA H100 80GB HBM3 (sm_90)','{"target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "harness": 1, "environment": {"driver_version": "570"}, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}, {"name": "memcheck", "status": "faults", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}], "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "disturbances": [], "has_own_terms": true, "has_coverage": false}',NULL,NULL,'[]');
INSERT INTO "runs" VALUES(12,3,'quick',0,'NVIDIA H100 80GB HBM3 (sm_90)','{"cases": ["time/one"], "checks": ["values"]}',1,'done','NVIDIA H100 80GB HBM3 (sm_90)','faults',NULL,'{"revision": "4079e9de8c524591841885b05b6a73729d26f204", "suite": "quick", "seed": 0, "target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "environment": {"driver_version": "570"}, "build_error": null, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}, {"name": "memcheck", "status": "faults", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}], "cases": ["cast/float32>float16", "cast/int32>int32", "time/one", "time/two"], "unsupported": {}, "skipped": {}, "timings": [], "format_version": 1, "harness": 1, "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "baseline": {"revision": "dec8e67839985a3117bada5375d89d53324c2598", "timings": [], "problem": null}, "disturbances": [], "timing_only": false, "log": "", "coverage": null, "config_digest": "", "settings": {}, "has_own_terms": true, "operators": []}','2026-12-27 06:14:41.368855','2026-12-27 06:14:41.422220','hunt',10,'{}','{"revision": "dec8e67839985a3117bada5375d89d53324c2598", "metrics": ["device"]}','NVIDIA H100 80GB HBM3 (sm_90)','{"target": {"name": "NVIDIA H100 80GB HBM3", "arch": "sm_90", "compiled_for": "sm_90"}, "harness": 1, "environment": {"driver_version": "570"}, "checks": [{"name": "values", "status": "clean", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}, {"name": "memcheck", "status": "faults", "reason": null, "cases_run": 0, "cases_total": 0, "seconds": 0.0, "blocked": false}], "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5}, "disturbances": [], "has_own_terms": true, "has_coverage": false}',NULL,NULL,'[]');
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
	CONSTRAINT uq_timings_run_id_is_baseline_case UNIQUE (run_id, is_baseline, "case"), 
	CONSTRAINT fk_timings_run_id FOREIGN KEY(run_id) REFERENCES runs (id)
);
INSERT INTO "timings" VALUES(1,1,0,'time/one','d',1048576,9.0e-05,'s',0,X'0000000000002040DC4677122FA21BC071F30A1B412DC53EAF1E428C265F503F0000000000002040621EF94FC36B22C0E996F12D7736CF3EFE2BE35D32311A3F',X'00000000000020400000000000002040000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03FDB767624346A503F94EA02B29656503F4F71F9259A5C503FD42C6F796965503FD6003B3BC759503F0FCC8AF2B261503F853441A5CE63503F5E88510D555B503F39ECAA1951251A3F7639921C7D391A3FAEFFC9B237441A3FFCBF0CE8332E1A3F55E3A57168321A3F2DA64C67F94C1A3F9E337996622F1A3FA874204AFC2F1A3F');
INSERT INTO "timings" VALUES(2,1,0,'time/two','d',1048576,9.0e-05,'s',0,X'000000000000204024F7153E51A11BC0262C7C42B212E53EE4B8EF092463503F0000000000002040CAD5E56CF06B22C0B8CD7EA1E2D8DD3E38F6294F61341A3F',X'00000000000020400000000000002040000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03FBD3286A17876503F121463D97555503F7696AB38FC68503F30D085057F51503F53DB33DB4B5D503F395A40F4EA6E503F4CA0B6D68C6C503FB1FDE6AEBE5A503F80AA7C05CC301A3FEF41D798F6371A3F021FBF1B00261A3FA0B6F6544C3E1A3F4263D1D0C8541A3FA3FE1558B2241A3FD6532E6C4A1C1A3F9F85FD50C13A1A3F');
INSERT INTO "timings" VALUES(3,2,0,'time/one','d',1048576,9.0e-05,'s',0,X'00000000000020400CC7FF82A2A11BC0E5230A87EE27CF3EF4B48EBA2161503F00000000000020401ADDAFDB6C3A22C09D9C131981AACC3EA38F5BD226DD1C3F',X'00000000000020400000000000002040000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03FB10E36024E61503F5B72D0977071503F385BE772F560503FE5CD7808E161503F52D9E9ECB360503FD0BA6783FE59503F1D341725F367503F273DE9603257503F160B5B7132E71C3F626DC34419D61C3F6212AC1D69DD1C3FE8118E65D0CD1C3FA46938AC63C81C3FC4A575D58DF01C3FE40C0B87E4DC1C3F5A799190CBE71C3F');
INSERT INTO "timings" VALUES(4,2,0,'time/two','d',1048576,9.0e-05,'s',0,X'0000000000002040CDA0ACA651A11BC073608A4990E9E03E986FC29B9664503F0000000000002040F77407839E6B22C019875A993262CF3E182F68CA20381A3F',X'00000000000020400000000000002040000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F6A50D8AADF63503FB19E5D353678503FC78EAC8C4D65503F30FAC355AA59503F5FBF492FC068503F90079B25DF65503F724C4031D54E503F7F93EBEB5461503F109749DB0A441A3FAA1155B3A3411A3FB95791A054321A3F6E1C925F9C261A3FBC8A7CFD7A3D1A3F54C430E281271A3F85C8C87AAA481A3F73D35397C6321A3F');
INSERT INTO "timings" VALUES(5,9,0,'time/one','d',1048576,9.0e-05,'s',0,X'00000000000020406C7A62D558A21BC02AC3218DB950B33EB6A4523B925D503F0000000000002040D825A1365A3B22C0B356041638AFD43EE21A02543CCC1C3F',X'00000000000020400000000000002040000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F88EE51CA8B5A503FF3DB4DC58A5D503F1EC71A74805B503F786D57B1995D503F096E8073205C503F2305CEE81F5F503F76EDEC014F64503F9F982EA24F67503F28D4E05D95C51C3FADA26F34EDC71C3F2A3C0799A3CF1C3FBA398F8AEAD61C3FB19A40FC6AD71C3F65D7893CCCB71C3F377A5C1A22EF1C3F9BF9FC0ED5C81C3F');
INSERT INTO "timings" VALUES(6,9,1,'time/one','d',1048576,9.0e-05,'s',0,X'00000000000020407429B49843A21BC066AC77794EEDD63EEB0F325F035E503F000000000000204010E91B76666B22C0C99A829A2BE5D73E3BBA6A638C391A3F',X'00000000000020400000000000002040000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F646B22C78B71503FF6E5E2E0F556503F9324F947375A503F90A41DDF3160503F8C7F01A26F60503F467B46DFD45B503F6115D9FF7768503F639136FC2F53503FE033B4110C451A3F0A047462E82B1A3F3926CF61AF471A3F2B9BEE9566311A3F4BFDF3CB1B241A3FAFAD9310EA3C1A3FE32E46BAD1541A3FC7C641B62E361A3F');
INSERT INTO "timings" VALUES(7,10,0,'time/one','d',1048576,9.0e-05,'s',0,X'00000000000020405D9232BD4CA21BC09F5036859E3AD03E93B0C9447A5D503F0000000000002040EE94C812666B22C0293AD6B79D10BF3E228B98F9BB3B1A3F',X'00000000000020400000000000002040000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03FE3716F3C3D63503F7DB8B72CF45E503FF562737EF35A503FA9A8DB5C005C503F42D0879B3957503FA53A97F37B56503F2D018829E662503FF33EA0F1E46F503F63DCE442E83D1A3F060A47D73E3D1A3F3F0CEA1B393A1A3F4C40FCC1492B1A3FAFD24EA65F391A3F68D485603A311A3FDA04B95578431A3F08B9EEF465471A3F');
INSERT INTO "timings" VALUES(8,10,1,'time/one','d',1048576,9.0e-05,'s',0,X'0000000000002040E669DC549AA11BC085BFB7CB98A7C83E7AC481E50161503F0000000000002040E6EA6C94C26B22C08E6512103D42D63E9C800D032A361A3F',X'00000000000020400000000000002040000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F32DA7536D26C503F515DBA546065503F4F6DE9450F6B503F0E076BACBF5C503F16AD9CC97A61503FDDDB66018960503FD034C3A1BA5A503FF161AC3EB659503FB399CE35022B1A3FE5D7BE98BE301A3F1249FEA1131D1A3FB7D2AE9352521A3F7B81BAE19E391A3F1781CFD185371A3F168C2EF6363F1A3F20804B34CE341A3F');
INSERT INTO "timings" VALUES(9,11,0,'time/one','d',1048576,9.0e-05,'s',0,X'000000000000204032209A1C18A11BC07BB2FFDAF29CD13E84AEC80A6266503F0000000000002040D0E223ED2A3A22C0E1E85116E5A3D13EE0B27573ADDB1C3F',X'00000000000020400000000000002040000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F5D8B844A6966503FACD10CCB5A66503F5F0BAAA07C68503F8EA98D1A934F503F129D981C0C6B503F103E606F9063503F2BEC3F838867503FE1A8F7D92D66503FE5955F9FDBD91C3FCDDE920EECEA1C3F890288167DD01C3FDBCF8B477FDD1C3F6DA68A87CAD11C3F85520E22E1D51C3FA2A0AEAF6DF91C3F780D465F0CF01C3F');
INSERT INTO "timings" VALUES(10,11,1,'time/one','d',1048576,9.0e-05,'s',0,X'0000000000002040C0AF32B79FA21BC0F1A2F1917DC7D63E94CA77B52060503F0000000000002040C27D39095A6B22C0D16194AC150AC53EB008D403D43B1A3F',X'00000000000020400000000000002040000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F4547C8F9C664503FE438E9F4CF69503F020347E17460503FB54ECA9B6552503FAB3F286AC266503F2792A889CC5F503FBD7425B51658503FC2A5A529F84E503F7533B775B7491A3F97AD4B8B133E1A3F5A3CECDDD13D1A3FD8D61917BE2C1A3F1FD21DEBCE361A3F4548BDEDF9481A3FE6A83D431B2F1A3F06D5BB29D6391A3F');
INSERT INTO "timings" VALUES(11,12,0,'time/one','d',1048576,9.0e-05,'s',0,X'00000000000020409019056917A21BC086681A0DA420C03E889C4239B75E503F000000000000204067D0C468943A22C0A7084F700B61D03ECA46DADFC0D61C3F',X'00000000000020400000000000002040000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F2C59F517D359503F9DE11DFBD463503F74CF37803B59503F662D34CB185E503FA90B51A7555F503FC8B5F5F89B69503F78F0E02EA465503FF784F2CCDE5C503FA6FE5E7DCED31C3F90D2AB651BD51C3F927476A644D51C3FB3632594A2C81C3FDA97C54079E11C3FA206FFCD5ED91C3F01193E193DD81C3F1EFDAE556EFA1C3F');
INSERT INTO "timings" VALUES(12,12,1,'time/one','d',1048576,9.0e-05,'s',0,X'00000000000020402A59FA5A38A21BC01305B5661399D43E95C2ADC3555C503F000000000000204002413625D16B22C0D547685954C9C23E02D15ACB6A341A3F',X'00000000000020400000000000002040000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03F000000000000F03FB54435C7295E503F1ACD29C1D667503FF645E21E6D55503FD54D73D30772503F754026C0815A503F71D89E509959503F315A71A98560503F948D6F1B2F5A503F00613CEC29261A3F622A5ADEDB401A3FF8335976A83F1A3FAFFDAF6CF8361A3F56A4052ADD311A3F48266CC8733F1A3FDDFB6F5C602E1A3F7CA2F96AEF2C1A3F');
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
INSERT INTO "tokens" VALUES(1,'first admin','admin','03f0e2fc59aac79f0ad312b3f0640d7f7c1c6200c72442832080c784b52736eb','2026-12-27 06:14:39.853985',NULL);
INSERT INTO "tokens" VALUES(2,'read','read','8869e0a5b28e5047ed877d067c1d9ac4a92352866f82a03b7b85a7ff11956e80','2026-12-27 06:14:39.979602',NULL);
INSERT INTO "tokens" VALUES(3,'submit','submit','00f891bb140fcb9a0bee23b4c06af396bf1d9024a22b73ba858ebc634a8d5265','2026-12-27 06:14:39.979612',NULL);
INSERT INTO "tokens" VALUES(4,'runner','runner','7a5d491d1a1b32d799183efeacbb8bdd32553dc15cba085e03192564082014c6','2026-12-27 06:14:39.979614',NULL);
INSERT INTO "tokens" VALUES(5,'admin','admin','2adf108268e26b7d973d486b34d4577da793c19d29f6f58c8d13ac61126ed69c','2026-12-27 06:14:39.979616',NULL);
CREATE INDEX ix_revisions_project_id_depth ON revisions (project_id, depth);
CREATE INDEX ix_runs_revision_id ON runs (revision_id);
CREATE INDEX ix_runs_status ON runs (status);
CREATE INDEX ix_findings_fingerprint ON findings (fingerprint);
CREATE INDEX ix_jobs_lease_ends_at ON jobs (lease_ends_at);
CREATE INDEX ix_messages_due_at ON messages (due_at);
CREATE INDEX ix_hunts_status ON hunts (status);
CREATE INDEX ix_hunts_bad_id ON hunts (bad_id);
CREATE INDEX ix_alerts_project_id ON alerts (project_id);
CREATE INDEX ix_alerts_state ON alerts (state);
CREATE INDEX ix_alerts_hunt_id ON alerts (hunt_id);
CREATE INDEX ix_probes_hunt_id ON probes (hunt_id);
CREATE INDEX ix_notes_alert_id ON notes (alert_id);
CREATE INDEX ix_runs_file_digest ON runs (file_digest);
CREATE INDEX ix_runs_review_due ON runs (review_due);
CREATE INDEX ix_runs_listed ON runs (revision_id, status, target, outcome, origin, suite, requested_target, runner, priority, created_at);
COMMIT;

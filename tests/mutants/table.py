"""Each safeguard, and the edits that remove it from the product's source.

An edit is (file under agent/, old, new). `old` must occur once, and white space in it matches any.
A safeguard that the product checks in several places has an edit for each.
"""

Edit = tuple[str, str, str]

AHEAD = "ha/takeover/ahead.c"
AHEAD_RULES = "core/ahead.c"
FENCE_RULES = "core/fence_rules.c"
WITNESS_RULES = "core/witness_rules.c"
FENCING = "ha/replica/fencing.c"
HOOK = "ha/replica/hook.c"
OWNERSHIP = "ha/replica/ownership.c"
PEER = "ha/peer/client.c"
PROMOTION = "ha/replica/promotion.c"
REPLICA = "ha/replica/replica.c"
RESIGNATION = "ha/replica/resignation.c"
SERVICE = "ha/service/service.c"

# By the names of tests/model/safeguards.c.
OF_THE_MODEL: dict[str, list[Edit]] = {
    "claim": [(WITNESS_RULES, '{VERDICT_CLAIM, "the peer does not confirm"}',
               '{VERDICT_PROCEED, "it is silent"}')],
    "compare": [(WITNESS_RULES, "held->epoch != seen_epoch", "false")],
    "new-epoch": [(OWNERSHIP, "!swap_record(context, &reading, true, NULL)",
                   "reading.record.owner == 0 && !swap_record(context, &reading, true, NULL)")],
    "no-record": [(WITNESS_RULES, "if (record->epoch == 0)", "if (false)")],
    "highest-epoch": [(WITNESS_RULES, "record.epoch < highest_seen", "false")],
    "record-first": [(OWNERSHIP, "return swap_record(&context, &reading, duty == DUTY_TAKE, err);",
                      "reading.held_epoch = read_record(&context, NULL).held_epoch;"
                      "return swap_record(&context, &reading, duty == DUTY_TAKE, err);")],
    "release-word": [(OWNERSHIP, "(duty == DUTY_RELEASE && !agreed)", "false")],
    "fresh-read": [(OWNERSHIP, "AUTO_READING struct reading reading = read_record(context, NULL);",
                    "static bool owned[3];"
                    "if (owned[context->group.self.id])"
                    '    return (struct fence_decision){VERDICT_PROCEED, "it owned"};'
                    "AUTO_READING struct reading reading = read_record(context, NULL);"),
                   (OWNERSHIP, "return (struct fence_decision){VERDICT_PROCEED, decision.reason};",
                    "owned[context->group.self.id] = true;"
                    "return (struct fence_decision){VERDICT_PROCEED, decision.reason};")],
    "behind": [(WITNESS_RULES, "behind && local->role != ROLE_PRIMARY", "false"),
               (PROMOTION, "state->role != ROLE_PRIMARY && ownership_behind(context)", "false"),
               (PROMOTION, "|| ownership_behind(context)", "")],
    "behind-resync": [(HOOK, "target && !ownership_fall_behind(qm, reason, &err)", "false")],
    "behind-attach": [(REPLICA, "(doubted || must_outdate)", "false")],
    "behind-reattach": [(REPLICA, "disk_lost(state.disk) &&", "false &&")],
    "behind-confirm": [(FENCING, "ownership_fall_behind(&qm, reason, &err)", "true")],
    "peers-word": [(OWNERSHIP, 'witness_vouches(&state, json_flag(peer, "in_sync"))',
                    "witness_vouches(&state, true)")],
    "mark-lock": [(OWNERSHIP, "AUTO_CLOSE int clearing = lock_take(context->qm, LOCK_BEHIND, NULL);",
                   "int clearing = 0;")],
    "promotion-lock": [(PROMOTION, "lock_take(qm, LOCK_BEHIND, err)", "0")],
    "durable": [(FENCING, "(out_already || replica_outdate(&qm, &state, reason, &err))", "true")],
    "diskless": [(WITNESS_RULES, "local->role == ROLE_SECONDARY && disk_lost(local->disk)", "false")],
    "diskless-apart": [(REPLICA, "disk_lost(state->disk) && !replica_replicating(state)", "false")],
    "disk-hangs-up": [(HOOK, "return disk_failed(qm);", "return 0;")],
    "attach-secondary": [(REPLICA, "if (state.role == ROLE_PRIMARY) return true;", "")],
    "guard-alone": [(WITNESS_RULES, "return replica_ahead(local);", "return false;")],
    "look-again": [(PROMOTION, "state.disk != DISK_UP_TO_DATE || state.frozen", "false")],
    "claim-again": [(PROMOTION, "!replica_replicating(&state) || !disk_lost(state.peer_disk)", "true")],
    "force-ends": [(HOOK, "fencing_end_force(qm, reason);", "")],
    "no-self-outdate": [(HOOK, "context->mode != SAFETY_WITNESS ? HOOK_OUTDATE", "true ? HOOK_OUTDATE")],
    "kill-first": [(REPLICA, "!service_abort(qm, err)", "false"),
                   (REPLICA, "holders_signal(device_number(drbd_device(qm).s), SIGKILL);", "")],
    "yield": [(REPLICA, "&& !metadata.has_own_changes", "&& false")],
    "outdate-yielded": [(REPLICA, "(context->mode != SAFETY_WITNESS || mark_get(qm, MARK_YIELDED) != 0)",
                         "true")],
    "stay-yielded": [(PROMOTION, "lock_take(qm, LOCK_RELEASE, &why)", "0")],
    "no-restart": [("ha/service/restart.c", "lock_probe(qm, LOCK_RELEASE, NULL) == LOCK_IS_FREE",
                    "true")],
    "mute": [(HOOK, "(undecided || decision.verdict == VERDICT_REFUSE)",
              "decision.verdict == VERDICT_REFUSE")],
    "mute-refused": [(HOOK, "(undecided || decision.verdict == VERDICT_REFUSE)", "undecided")],
}

# What the model leaves out: pairs without a witness, precedence, stalls, and errors of the node itself.
OTHERS: dict[str, list[Edit]] = {
    "take": [(WITNESS_RULES, "record->owner != self ? DUTY_TAKE : DUTY_NONE", "DUTY_NONE")],
    "renew": [(WITNESS_RULES, "record->epoch != 0 && record->owner == 0", "false")],
    "above": [(OWNERSHIP, "reading->highest_seen, claim", "0, claim")],
    "starting": [(OWNERSHIP, "if (reading.starting)", "if (false)")],
    "defer": [(OWNERSHIP, "defer && reading.peer_quiet_ms", "false && reading.peer_quiet_ms")],
    "stale-stays-down": [(FENCE_RULES, "if (local->disk != DISK_UP_TO_DATE)", "if (false)")],
    "unconfirmed-waits": [(FENCE_RULES, "answer == ANSWER_UNCONFIRMED || peer_is_member", "false")],
    "ahead-is-kept": [(FENCING, "if (lead != LEAD_NONE)", "if (false)"),
                      (FENCE_RULES, "replica_ahead(local) ? ANSWER_AHEAD : ANSWER_OUTDATED",
                       "ANSWER_OUTDATED")],
    "follow-up": [(FENCING, "&& context->grouped &&", "&& false &&")],
    "thawed": [(REPLICA, "mark_change(qm, MARK_THAWED, 1,", "mark_change(qm, MARK_THAWED, 0,")],
    "force-dies": [(FENCING, "(struct process){(pid_t)(command % PID_LIMIT), command / PID_LIMIT}",
                    "process_identify((pid_t)(command % PID_LIMIT))")],
    "mark-unreadable": [("state/marks.c", "*set = text != NULL;",
                         "*set = text != NULL || why.kind != FAULT_NOT_FOUND;")],
    "let-go-again": [(HOOK, "if (replica_let_go(&call->context, &call->problem))",
                      "if (replica_let_go(&call->context, &call->problem) || true)"),
                     (HOOK, "if (running < 0 ||", "if (true ||")],
    "local-error": [(FENCING, "reach == REACH_SILENT ?", "reach <= REACH_UNKNOWN ?")],
    "cut-off-waits": [(FENCE_RULES, "if (answer == ANSWER_CUT_OFF)", "if (false)")],
    "answer-before": [(PEER, "|| !heard", "")],
    "answer-after": [(PEER, "!neighbours_answer(&known, group) ||", "")],
    "settle": [(PEER, "(known.count == 0 || !neighbours_cut_off())", "true"),
               ("core/facts.c", "facts->cut_off &&", "false &&")],
    "last-used": [(FENCE_RULES, "llabs(older_ms) > PARTITION_TIE_MS", "false")],
    "witness-unreadable": [("state/witness_file.c", "!file_missing(WITNESS_FILE)",
                            "file_exists(WITNESS_FILE)")],
    "stonith-unreadable": [("ha/replica/context.c", "file_missing(STONITH_FILE)",
                            "!file_exists(STONITH_FILE)")],
    "dropped-handshake": [("ha/witness/client.c", "if (why.kind != FAULT_DENIED)",
                           "if (why.kind == FAULT_TIMEOUT)")],
    "unmute-without-mark": [(SERVICE, "muted_by_caller ||", "")],
    "promise": [(REPLICA, "|| mark_get(qm, MARK_DISK_STALLED) != 0) return replica_promise_outdate",
                 ") return replica_promise_outdate")],
    "promise-bars": [(PROMOTION, "mark_get(context->qm, MARK_MUST_OUTDATE) != 0", "false")],
    "promise-ends": [(RESIGNATION, '!json_flag(peer, "in_sync") ||', "")],
    "drop-own-disk": [("ha/replica/slow_peer.c", "|| mark_get(qm, MARK_DISK_STALLED) != 0", "")],
    "resign-kills": [(RESIGNATION, "&& end_writers(qm, err)", "&& (true || end_writers(qm, err))")],
    "resign-looks-again": [(RESIGNATION, "&& primary_in_sync(qm, err))", ")")],
    "resigned-no-broker": [("ha/service/restart.c", "&& mark_get(qm, MARK_RESIGNED) == 0", "")],
    "resigned-promise": [(RESIGNATION, "replica_promise_outdate(qm, reason, NULL) &&", "")],
    "resigned-lets-go": [(HOOK, "call->was_primary && resignation_given(qm)", "false")],
    "reset-needs-peer": [("core/stall.c", "&& !stall->peer.disk_stalled && cib", "&& cib"),
                         ("core/stall.c", "stalled && own_disk && peers_disk", "peers_disk && false")],
    "permit-managed": [(AHEAD_RULES, "!cib_qm_controlled(facts->cib) ||", "")],
    "permit-constraint": [(AHEAD_RULES, "|| facts->cib->steered", "")],
    "permit-fencing": [(AHEAD_RULES, "|| core->cib.stonith", "|| core == NULL")],
    "eager-needs-witness": [(AHEAD_RULES, "core->witness.presence == PRESENCE_UP", "true")],
    "hang-up-needs-witness": [("ha/replica/dead_peer.c", ": timing.hang_up_ms;", ": 0;")],
    "maintenance-stands": [(AHEAD_RULES, "facts->cib != NULL && !facts->cib->unmanaged",
                            "facts->cib != NULL")],
    "overruled": [(AHEAD_RULES, "bool due = overruled ||", "bool due =")],
    "loser-undoes": [(AHEAD_RULES, "score_derive(facts) == SCORE_NEVER", "false")],
    "undo-at-last": [(AHEAD_RULES, "|| qm->refusals >= REFUSALS_MAX", "")],
    "undo-if-idle": [(AHEAD_RULES, "!due && core_lasted", "false && core_lasted")],
    "undo-waits": [(AHEAD, "!(pacemaker_idle(group.self.name) || pacemaker_idle(group.peer.name)) ||", "")],
    "only-owner-serves": [(AHEAD_RULES, "(facts->replica->role != ROLE_PRIMARY || facts_in_sync(facts))",
                           "true")],
    "tells-promotion": [(AHEAD, "mark_set(qm, MARK_REPLICA_AHEAD, 1, err) &&", "")],
    "tells-start": [(AHEAD, "mark_set(qm, MARK_BROKER_AHEAD, 1, err) &&", "")],
    "tells-demotion": [(AHEAD, "!mark_set(qm, MARK_HANDED_OVER, 1, &err) ||", "")],
    "no-late-mark": [(AHEAD, "role_of(qm) != ROLE_SECONDARY ||", "")],
    "take-back": [(AHEAD, "bool done = promotion_perform(qm, err); return", "bool done = true; return")],
    "stop-ends-starter": [("ha/service/starter.c", "process_abort(starter);", "")],
    "half-started": [("ha/takeover/start.c", "if (!starter_died(qm) && service_state", "if (service_state")],
    "late-failure": [("ha/takeover/start.c", "if (!no_failure(qm, err)) return false;", "")],
    "behind-hangs-up": [(FENCE_RULES, "local->peer_role != ROLE_PRIMARY", "false")],
    "lock-error": [(HOOK, "if (release != LOCK_IS_FREE)",
                    "while (release != LOCK_IS_FREE && clock_retry(call->began + 60000, 0))"
                    "    release = lock_probe(qm, LOCK_RELEASE, NULL);"
                    "if (false)")],
}

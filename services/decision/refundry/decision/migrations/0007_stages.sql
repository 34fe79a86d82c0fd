-- A case's state, and what only that state can hold, move into `stage`. Two flags become `takeover`.
UPDATE cases SET body = (
    body - ARRAY['state', 'question', 'screen', 'deadline', 'agent_has_it', 'agent_solved_it']
) || jsonb_build_object(
    'stage', jsonb_build_object('state', body -> 'state') || CASE body ->> 'state'
        WHEN 'waiting' THEN
            jsonb_build_object('question', body -> 'question', 'deadline', body -> 'deadline')
        WHEN 'in_review' THEN
            jsonb_build_object('review', body -> 'screen', 'deadline', body -> 'deadline')
        WHEN 'executing' THEN jsonb_build_object('deadline', body -> 'deadline')
        ELSE '{}'
    END,
    'takeover', CASE
        WHEN NOT (body ->> 'agent_has_it')::boolean THEN NULL
        WHEN (body ->> 'agent_solved_it')::boolean THEN 'solved'
        ELSE 'open'
    END
);

-- A replica of an earlier release would take every case for undecided. It can now store nothing.
ALTER TABLE cases ADD CONSTRAINT state_is_in_stage CHECK (NOT body ? 'state');

# Probabilities are for one machine in one window. A leaf beside an earlier step is the chance given that step.
# Every hit rate, false-alarm rate, cost (in days of work) and blocked share is an assumption.
description: An attacker guesses or steals a password and logs on with it.
window: 24h
nodes:
  account-abused:
    label: The attacker works under a valid account
    and: [password-known, no-second-factor]
    countermeasure: Disable the account, end its sessions and review where it logged on.
    evidence:
      - {technique: [T1078, T1550], min_score: 0.5, hit: 0.5, false_alarm: 0.0005}
      - {technique: [T1078, T1550], min_score: 0.25, hit: 0.3, false_alarm: 0.02}
      - {technique: T1021, min_score: 0.5, hit: 0.4, false_alarm: 0.005}
  password-known:
    label: The attacker has a password
    or: [guessing, dumping, leaked]
    weights: {guessing: 0.2, dumping: 0.7}
    source: assumption, for how often each attempt yields a password
  guessing:
    label: Passwords are guessed or sprayed
    prior: 0.01
    source: assumption
    evidence:
      - {technique: T1110, min_score: 0.5, hit: 0.7, false_alarm: 0.002}
      - {technique: T1110, min_score: 0.25, hit: 0.3, false_alarm: 0.05}
  dumping:
    label: Passwords or tickets are taken from a machine
    prior: 0.001
    source: assumption
    evidence:
      - {technique: [T1003, T1552, T1555, T1558], min_score: 0.5, hit: 0.5, false_alarm: 0.0002}
      - {technique: [T1003, T1552, T1555, T1558], min_score: 0.25, hit: 0.3, false_alarm: 0.02}
  leaked:
    label: A password from another breach is tried
    prior: 0.001
    source: assumption
  no-second-factor:
    label: The password is enough
    prior: 0.6
    source: assumption
defences:
  second factor everywhere: {cost: 10, blocks: {no-second-factor: 0.9}}
  lock out after failures: {cost: 1, blocks: {guessing: 0.7}}
  protect credentials in memory: {cost: 4, blocks: {dumping: 0.6}}
  refuse breached passwords: {cost: 2, blocks: {leaked: 0.8, guessing: 0.3}}

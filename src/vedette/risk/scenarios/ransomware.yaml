# Probabilities are for one machine in one window. A leaf beside an earlier step is the chance given that step.
# Every hit rate, false-alarm rate, cost (in days of work) and blocked share is an assumption.
description: An intruder spreads from one machine and encrypts what it reaches.
window: 24h
nodes:
  data-encrypted:
    label: Data is encrypted and cannot be restored
    and: [encryption, no-backup]
    warning: 0.1
    alarm: 0.3
    countermeasure: Isolate the machine, take the backups offline and reset administrator passwords.
  encryption:
    label: Ransomware runs across the network
    and: [spread, extortion]
    evidence:
      - {technique: [T1486, T1489, T1490], min_score: 0.5, hit: 0.7, false_alarm: 1e-05}
      - {technique: [T1486, T1489, T1490], min_score: 0.25, hit: 0.2, false_alarm: 0.005}
  spread:
    label: The attacker reaches other machines
    and: [controlled, administrator]
    evidence:
      - {stage: lateral-movement, min_score: 0.5, hit: 0.6, false_alarm: 0.0005}
      - {stage: lateral-movement, min_score: 0.25, hit: 0.3, false_alarm: 0.02}
  controlled:
    label: The attacker controls the machine
    and: [foothold, implant]
    evidence:
      - {stage: command-and-control, min_score: 0.5, hit: 0.6, false_alarm: 0.0005}
      - {stage: command-and-control, min_score: 0.25, hit: 0.3, false_alarm: 0.02}
  foothold:
    label: Code from outside runs on the machine
    prior: 0.004
    source: assumption
    evidence:
      - {stage: execution, min_score: 0.5, hit: 0.3, false_alarm: 0.002}
      - {stage: execution, min_score: 0.25, hit: 0.3, false_alarm: 0.03}
      - {stage: [initial-access, lateral-movement], role: victim, min_score: 0.5, hit: 0.3, false_alarm: 0.005}
  implant:
    label: An implant reaches its server
    prior: 0.5
    source: assumption
  administrator:
    label: The attacker gains administrator rights
    prior: 0.25
    source: assumption
    evidence:
      - {stage: [credential-access, privilege-escalation], min_score: 0.5, hit: 0.4, false_alarm: 0.005}
      - {stage: [credential-access, privilege-escalation], min_score: 0.25, hit: 0.3, false_alarm: 0.05}
  extortion:
    label: The attacker's aim is a ransom
    prior: 0.35
    source: assumption
  no-backup:
    label: Backups are missing or destroyed too
    prior: 0.5
    source: assumption
defences:
  offline backups: {cost: 5, blocks: {no-backup: 0.9}}
  unique administrator passwords: {cost: 3, blocks: {administrator: 0.5}}
  filter outbound traffic: {cost: 5, blocks: {implant: 0.5}}
  allow only known programs: {cost: 20, blocks: {foothold: 0.8}}

"""The phrases by which a sentence reports a failure.

A pattern is matched against lower-case text, between word boundaries. Bound every repetition, so that matching stays
linear. A test checks that each example matches its own row and is read as a failure. A row's reason is
only for whoever reads the table: `errors` decides whether the failure leaves the write in doubt.
"""

from typing import Final

from otel_effects._classify.patterns import Phrase, any_of

CLAUSE_END: Final = r"(?= ?(?:$|[.:;,!(\n—–]|- ))"


# fmt: off
FAILURE_PHRASES: Final = tuple(map(Phrase._make, (
    ("negated verb", "The row could not be written",
     r"(?:could|can|did|does|do|is|are|was|were|has|have|had|may) ?not(?<!^do not)(?<!\. do not)"
     r"(?! (?:need|required?|necessary|disturb)\b)"),
    ("negated verb", "That didn't work", r"(?:could|ca|did|does|do|is|are|was|were|has|have|had)n't(?! need\b)"),
    ("negated state", "Locker not found",
     r"(?<!will )not (?:be |been |yet |currently |an? )?(?:[a-z]{2,20}(?:ed|able|ible|ful|fully)(?<!needed)"
     r"(?<!required)|found|valid|sent|set|paid|made|done|given|known|written|met|enough|exist|in stock|open|active"
     r"|a member)"),
    ("inability", "Unable to reach the printer",
     r"(?:can|may) only|unable to|unsuccessful|no such|something went wrong|try again"),
    ("no longer possible", "Slot no longer available",
     r"no longer (?:available|free|open|exists?|valid|supported|accept\w{0,3}|be|possible|allowed|editable)"),
    ("plain failure", "Upload failed with code 7",
     rf"fail(?:ed|ure|s)(?:{CLAUSE_END}| (?:to|with|because|due|for|after|on|at|in|while|during|as|since|validation))"),
    ("named error", "We hit an unexpected problem",
     r"(?:an?|unexpected|unknown|internal|server|network|validation|syntax) (?:\w{1,15} )?(?:error|exception|problem)"
     rf"s?(?:{CLAUSE_END}| (?:occurred|has|was|while|when|for|in|with|[a-z]{{2,20}}ing))"),
    ("word of failure", "Insufficient funds", any_of(
     "invalid illegal malformed unauthori[sz]ed unauthenticated forbidden insufficient unsupported unrecogni[sz]ed "
     "unavailable unreachable ineligible incorrect prohibited missing mismatch exceeds exceeded throttled violates "
     "violation bounced undeliverable barred")),
    ("bad input", "Unknown channel", r"(?:^|(?<=: ))(?:unknown|duplicate|bad|wrong|only|expected|ambiguous)"),
    ("conflict or timeout", "Conflict with another meeting",
     rf"(?<!no )(?<!without )(?:conflicts?|time-?out)(?:{CLAUSE_END}| (?:with|in|after|while|waiting|detected|of))"),
    ("broken rule", "Amount must be positive",
     r"(?:must|should|needs? to|has to) (?:be|have|not|contain|include|provide|specify|match|first|start|end)"),
    ("missing input", "A title is required",
     r"(?<!action )(?<!changes )(?:is|are) required|(?:authentication|login|permission|authori[sz]ation) required"),
    ("missing right", "This requires the admin role",
     r"requires (?:\w{1,20} ){0,3}(?:permissions?|roles?|privileges?|scopes?|access)|lacks?"),
    ("request for input", "Please specify a date",
     r"please (?:provide|specify|choose|enter|supply|select|use|log ?in|sign in|authenticate|correct|retry)"),
    ("access denied", "Permission denied", r"(?:permission|access) (?:is |was )?denied|rate[ -]limited|log in again"),
    ("quota", "Daily limit reached", r"(?:limit|quota|capacity|resource) (?:reached|hit|exhausted)"),
    ("too late", "You are past the return window",
     r"(?:is|are) past the (?:\w{1,20} )?(?:window|deadline|cut-?off)|by someone else"),
    ("out of bounds", "Too many recipients",
     r"too (?:many|long|large|short|late|early|big|small|high|low)|out of (?:stock|range|memory|space)|sold out"),
    ("no room", "No space left on device",
     r"fully booked|no space left|disk (?:is )?full|read-only (?:file|mode|transaction)|deadlock"),
    ("blocking state", "The printer is offline",
     r"(?:is|are) (?:currently |temporarily )?(?:locked (?:by|for|during|until)|offline|down|read-only|full|busy|taken"
     r"|occupied|in use|held by|under maintenance|in the past)"),
    ("out of bounds", "The amount is over the daily limit",
     r"(?:is|are) (?:over|above|below|outside) the (?:\w{1,20} ){0,2}(?:limit|maximum|minimum|window|range)"),
    ("too late, or a clash", "The deadline has passed",
     r"(?:window|deadline|period) has (?:passed|ended)|overlaps with|duplicate (?:key|entry) (?:error|value|_)"),
    ("no effect", "Nothing happened", r"never (?:sent|[a-z]{2,20}ed)|none of the|nothing happened|no results"),
    ("expired", "Token expired",
     r"(?:has|have|is|token|session|card|link|key|credentials) expired|^[a-z]{2,20} expired on"),
    ("duplicate", "That name already exists",
     r"already (?:exists?|in use|(?:been )?(?:taken|booked|used|registered)|has|have)"),
    ("network", "Connection refused",
     r"timed out|connection (?:was )?(?:refused|reset|lost|closed|aborted)|broken pipe|socket hang up|bad gateway"
     r"|other side closed|upstream connect error|eof detected"),
    ("no target", "No ticket with that id",
     r"no (?!(?:new )?(?:errors?|issues?|problems?|conflicts?|warnings?|duplicates?)\b)(?:[\w#@.'-]{1,40} ){0,6}"
     r"(?:found|exists?|available|provided|specified|given|left|remain|match(?:es|ed|ing)?|named"
     r"|with (?:the |that )?id)"),
    ("no access or room", "No availability that day",
     r"no (?:permission|access|availability|response|capacity|vacanc(?:y|ies))"),
    ("used up", "The plan has no remaining seats",
     r"(?:has|have|there (?:is|are)) no (?:remaining|more|active|valid|open|free|eligible|available|unused)"
     r"(?! (?:balance|debt|amount))"),
    ("no target", "No couriers in this area",
     r"^no (?!errors|issues|problems|conflicts|changes|warnings)[a-z]{2,20}s (?:for|at|on|in|online|are)"),
    ("SMTP or HTTP code", "550 5.1.1 mailbox",
     r"^[45]\d\d[ -][45]\.\d\.\d{1,3}|^(?:40[0-49]|42[29]|50[0234]): [a-z]{2,20}|^no answer"),
    ("rollback", "Transaction aborted", r"(?:transaction|changes?) (?:was |were |has been |have been )?aborted"),
    ("bad syntax", "Unexpected token in the arguments",
     r"unexpected (?:token|end of|eof)|expecting value: line|(?<=: )eof$"),
    ("call stopped", "Execution was blocked",
     r"(?:call|execution|action|operation) (?:was |has been )?(?:denied|rejected|declined|blocked|cancell?ed|aborted)"),
    ("refused by a policy", "Blocked by security policy",
     r"(?:blocked|rejected|denied|refused) by (?:\w{1,20} ){0,2}(?:policy|guardrail|server|hook|firewall|rules?)"),
)))
# fmt: on

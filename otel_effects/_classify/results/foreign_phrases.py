"""How a result reports a failure in ten languages other than English.

A pattern is matched against lower-case text. Bound every repetition, so that matching stays linear. A test checks that
each example matches its own row and is read as that row's reason, which is one of `CallResult`'s.
"""

from typing import Final

from otel_effects._classify.patterns import Phrase, any_of

_END: Final = r"(?= ?(?:$|[:;,!(\n—：；，。！（、]|\.(?!\w)|- ))"
_SOME_WORDS: Final = r"(?:[\w#'-]{1,30} ){0,6}"


def _rows(*rows: tuple[str, str, str]) -> tuple[Phrase, ...]:
    return tuple(map(Phrase._make, rows))


# fmt: off
# These are matched between word boundaries.
SPACED_PHRASES: Final = _rows(
    # Spanish
    ("error", "No se pudo guardar la ficha",
     r"no (?:se |le |lo |la )?(?:pudo|pudieron|pude|pudimos|puede|pueden|(?:ha|han|he|hemos) podido)"
     r"|no (?:fue|es|ha sido) posible"),
    ("error", "Paciente no encontrado", r"no (?:se )?(?:encontr(?:ó|aron|ad[oa]s?)|han? encontrado|existen?)"),
    ("error", "Error al guardar la ficha",
     r"^(?:error|fallo) (?:al|en|de|del|durante)|(?:ocurri(?:ó|do)|produjo|producido|hubo) un (?:error|problema)"
     rf"|falló|fallaron|ha fallado|fallid[oa]{_END}"),
    ("error", "Operación no permitida",
     r"no (?:está |es )?(?:permitid[oa]|autorizad[oa]|disponible|válid[oa])|(?:acceso|permiso) denegado"
     r"|no tienes? (?:permisos?|acceso)"),
    # Portuguese
    ("error", "Não foi possível salvar a ficha",
     r"n[ãa]o (?:foi|é) poss[íi]vel|n[ãa]o (?:pôde|pode|podem|consegui|conseguimos|conseguiu)"),
    ("error", "Paciente não encontrado",
     r"n[ãa]o (?:foi |foram )?(?:encontrad[oa]s?|existe)|nenhuma? \w{2,20} encontrad[oa]"),
    ("error", "Falha ao salvar a ficha",
     rf"^erro{_END}|^(?:erro|falha) (?:ao|na|no|de|em)|(?:ocorreu|houve) um (?:erro|problema)|falhou|falharam"),
    ("error", "Acesso negado",
     r"n[ãa]o (?:é |está )?(?:permitid[oa]|autorizad[oa]|dispon[íi]vel)|acesso negado|permissão negada"
     rf"|(?:sem|não tem) permissão|(?:indispon[íi]vel|inválid[oa]){_END}"),
    # French
    ("error", "Impossible d'enregistrer la fiche",
     r"impossible d(?:e|'\w{1,20})|n'(?:a|ai|avons|ont) pas pu|ne peu(?:t|vent) pas"),
    ("error", "Patient introuvable",
     r"introuvables?|(?:non|pas été|pas) trouvée?s?|n'existe pas|aucune? \w{2,20} trouvée?"),
    ("error", "La mise à jour a échoué",
     rf"^erreur{_END}|^erreur (?:lors|de|pendant|dans)|^[ée]chec|(?:a|ont) échoué|une erreur (?:est|s'est)"),
    ("error", "Action non autorisée",
     r"(?:non|pas) (?:autorisée?|permise?|disponible|valide)|(?:accès|permission) refusée?"
     r"|n'avez pas (?:les? droits?|la permission|l'autorisation|accès)"),
    # German
    ("error", "Die Akte konnte nicht gespeichert werden",
     rf"(?:konnten?|kann|können) {_SOME_WORDS}nicht|nicht möglich"),
    ("error", "Patient nicht gefunden", r"nicht (?:gefunden|vorhanden)|existiert nicht|keine?n? \w{2,30} gefunden"),
    ("error", "Speichern fehlgeschlagen",
     rf"^fehler{_END}|^fehler (?:beim?|während|in)|fehlgeschlagen|fehler (?:ist )?aufgetreten|nicht erfolgreich"),
    ("error", "Zugriff verweigert",
     r"nicht (?:erlaubt|zulässig|berechtigt|verfügbar)|zugriff verweigert|keine berechtigung"),
    # Italian
    ("error", "Impossibile salvare la scheda",
     r"impossibile|non è (?:stato )?possibile|non (?:può|posso|sono riuscito)"),
    ("error", "Paziente non trovato", r"non (?:è stat[oa] )?trovat[oaie]|non esiste|nessuna? \w{2,20} trovat[oa]"),
    ("error", "Salvataggio non riuscito",
     rf"^errore{_END}|^errore (?:durante|nel|nella|di)|non (?:è )?riuscit[oa]|fallit[oa]{_END}|verificato un errore"),
    ("error", "Operazione non consentita",
     r"non (?:è )?(?:consentit[oa]|autorizzat[oa]|disponibile|valid[oa])|(?:accesso|permesso) negato"),
    # Dutch
    ("error", "Kon het dossier niet opslaan", rf"(?:kon|konden|kan|kunnen) {_SOME_WORDS}niet|niet (?:mogelijk|gelukt)"),
    ("error", "Patiënt niet gevonden", r"niet gevonden|bestaat niet|geen \w{2,30} gevonden"),
    ("error", "Opslaan is mislukt", rf"^fout{_END}|^fout (?:bij|tijdens)|mislukt|fout opgetreden"),
    ("error", "Toegang geweigerd",
     r"niet (?:toegestaan|gemachtigd|beschikbaar)|toegang geweigerd|geen (?:toegang|rechten)"),
    # Russian
    ("error", "Не удалось сохранить карточку", r"не удал[аои]сь|не уда[её]тся|невозможно|нельзя|не может быть"),
    ("error", "Пациент не найден", r"не найден[аоы]?|не существует"),
    ("error", "Ошибка при сохранении", r"^ошибка|(?:произошла|возникла) ошибка|завершил\w{2,3} (?:с )?ошибкой|^сбой"),
    ("error", "Доступ запрещён",
     r"доступ запрещ[её]н|отказано в доступе|(?:нет|недостаточно) (?:прав|доступа)|не разрешен[ао]?"
     r"|недоступ(?:ен|на|но)"),
    # The write may have committed.
    ("timeout", "Tiempo de espera agotado",
     r"tiempo de espera (?:\w{1,12} ){0,4}(?:agotado|excedido|superado)|(?:agotó|agotado) el tiempo"),
    ("timeout", "Tempo limite excedido", r"tempo (?:limite |de espera )?(?:esgotado|excedido)"),
    ("timeout", "Délai d'attente dépassé", r"délai d'attente (?:\w{1,12} ){0,3}(?:dépassé|expiré)"),
    ("timeout", "Zeitüberschreitung der Anfrage", r"zeitüberschreitung"),
    ("timeout", "Tempo scaduto", r"tempo (?:di attesa )?scaduto"),
    ("timeout", "Превышено время ожидания", r"(?:превышено|истекло) время ожидания|время ожидания истекло"),
    ("connection", "Conexión perdida",
     r"(?:conexión|conexão|connexion|connessione) (?:perdida|interrumpida|interrompida|perdue"
     r"|interrompue|persa|interrotta)"
     r"|se perdió la conexión"),
    ("connection", "Verbindung unterbrochen",
     r"verbind[ui]ng (?:wurde |is )?(?:unterbrochen|abgebrochen|verloren|verbroken)"
     r"|соединение (?:было )?(?:разорвано|потеряно|сброшено)"),
    ("server_error", "Error interno del servidor",
     r"err(?:or|o|ore) interno|erreur interne|interner? (?:server)?(?:fehler|fout)|внутренняя ошибка"),
)
# These are matched anywhere, since their scripts do not put a space at each end of a word.
UNSPACED_PHRASES: Final = _rows(
    # Chinese
    ("error", "无法保存病历", r"无法|無法|未能|不能"),
    ("error", "未找到该患者", r"未找到|找不到|[没沒]有找到|不存在"),
    ("error", "保存失败",
     rf"(?:失败|失敗|出错|出錯)了?{_END}|^(?:错误|錯誤){_END}"
     r"|[发發]生(?:错误|錯誤)|[未不]成功"),
    ("error", "没有权限",
     r"(?:[没沒]有|无|無)[^，。]{0,6}(?:权限|權限)|(?:权限|權限)不足|不允[许許]|拒绝访问|拒絕存取"),
    # Japanese
    ("error", "カルテを保存できませんでした", r"(?:でき|出来)ません|(?:でき|出来)なかった"),
    ("error", "患者が見つかりません", r"見つかりません|存在しません"),
    ("error", "保存に失敗しました", rf"失敗(?:しました|した{_END})|^エラー{_END}|エラーが発生しました"),
    ("error", "権限がありません", r"権限がありません|許可されていません|アクセスが拒否"),
    # Korean
    ("error", "기록을 저장할 수 없습니다", r"수 없(?:습니다|음|었습니다)|지 못했습니다"),
    ("error", "환자가 존재하지 않습니다", r"존재하지 않(?:습니다|음)"),
    ("error", "저장에 실패했습니다", rf"실패(?:했|하였|함|{_END})|^(?:오류|에러){_END}|(?:오류|에러)가 발생했"),
    ("error", "권한이 없습니다", r"권한이 없|허용되지 않(?:습니다|음)|접근이 거부"),
    # The write may have committed.
    ("timeout", "请求超时", rf"(?:超时|逾時|超時){_END}"
     rf"|タイムアウト(?:しました|が発生|{_END})|시간(?:이)? 초과(?:되었|{_END})"),
    ("connection", "接続が切断されました", r"(?:连接|連線)已?(?:中断|中斷|重置)|接続が(?:切断され|切れ)|연결이 끊어졌"),
    ("server_error", "服务器内部错误", r"内部(?:服务器)?错误|内部(?:サーバー)?エラー|내부 (?:서버 )?오류"),
)
# fmt: on


def phrases_of(*reasons: str) -> list[str]:
    """Patterns that between them match the rows with these reasons."""
    spaced = "|".join(phrase.pattern for phrase in SPACED_PHRASES if phrase.reason in reasons)
    return [rf"\b(?=\w)(?:{spaced})\b", *(phrase.pattern for phrase in UNSPACED_PHRASES if phrase.reason in reasons)]


# Says that nothing went wrong, in the words of a failure: "no errors were found", "set to not available".
_TROUBLE: Final = any_of(
    r"err\w{1,5} problem\w{0,3} conflic\w{1,4} conflit\w{0,3} konflikte? d[uo]u?[bp]l\w{2,7} fehler fouten "
    r"ошиб\w{2,3} проблем\w? конфликт\w{0,2} дубликат\w{0,2}"
)
ALL_CLEAR: Final = (
    r"\b(?:a|à|como|comme|come|para|auf|als|op|sur|su) (?:no|não|non|nicht|niet) (?:dispon|verfügbar|beschikbaar)",
    rf"\b(?:no se (?:han )?encontr\w{{1,4}}|n[ãa]o fo\w{{1,3}} encontrad\w{{1,2}}"
    rf"|не найдено) (?:ning\w{{2,3}} )?{_TROUBLE}",
    rf"\b(?:aucune?|keine?|kein|nenhuma?|nessuna?|geen|ning[úu]na?|no (?:hubo|ocurrió)|não (?:houve|ocorreu)) "
    rf"(?:u[nm] )?{_TROUBLE}(?: \w{{2,15}})?",
    rf"\b{_TROUBLE} не \w{{2,15}}",
    r"(?<!\w)0 (?:\w{1,15} )?(?:fall|falh|fehlg|mislukt)\w{0,12}",
    r"(?<!\d)0 ?[条个件건개]? ?(?:失败|失敗|실패)",
    r"(?:fehlgeschlagen|mislukt|失败|失敗|실패|エラー|错误|오류) ?[:：] ?0(?!\w)",
    r"(?:未|没有|沒有|无)(?:找到|发现|发生)?(?:任何)?(?:错误|錯誤|冲突|失败|问题|重复)",
    r"(?:エラー|問題|重複|競合)[はが]見つかりません|(?:오류|문제|중복)[를을] 찾을 수 없",
)
# May stand before a failure in a clause of its own.
APOLOGY: Final = (
    "lo siento|lo sentimos|lamentablemente|desculpe|infelizmente|désolée?|malheureusement|entschuldigung|leider"
    "|spiacente|mi dispiace|purtroppo|sorry|helaas|извините|к сожалению"
    "|很?抱歉|对不起|申し訳(?:あり|ござい)ません|죄송합니다"
)
# Says that a write was made.
WRITTEN: Final = (
    r"\b(?:cread|criad|guardad|salv|actualizad|atualizad|enviad|eliminad|excluíd|removid|registrad|agendad|marcad"
    r"|confirmad|concluíd|completad|realizad|cambiad|alterad|modificad|bloquead"
    r"|reservad|cancelad|añadid|agregad|adicionad|publicad|creat|salvat|aggiornat|inviat|eliminat|aggiunt)[oa]\b",
    r"\bse (?:creó|guardó|envió|actualizó|eliminó|registró)"
    r"",
    r"\b(?:créé|enregistré|envoyé|supprimé|ajouté|annulé|publié|confirmé|modifié|bloqué)e?s?\b",
    r"\b(?:erstellt|angelegt|gespeichert|aktualisiert|gesendet|gelöscht|gebucht|storniert|hinzugefügt|markiert|bestätigt)\b",
    r"\b(?:aangemaakt|opgeslagen|bijgewerkt|verzonden|verwijderd|toegevoegd|geannuleerd|gemarkeerd)\b",
    r"\b(?:создан|сохран[её]н|обновл[её]н|отправлен|удал[её]н|добавлен|отмен[её]н)[аоы]?\b",
    r"\b(?:con éxito|exitosamente|com sucesso|avec succès|erfolgreich|con successo|succesvol"
    r"|успешно)",
    r"成功|已(?:创建|建立|保存|更新|发送|删除|添加|取消|记录|标记|将|设置|提交|完成)",
    r"(?:作成|保存|更新|送信|削除|登録|追加|完了|設定)(?:し|され)ました",
    r"(?:생성|저장|수정|전송|삭제|등록|추가|완료|설정)(?:되었|했|하였|됨)",
)

# The keys of an envelope, and its status words, by the English that the shapes know.
_KEYS: Final = {
    "success": "exito éxito exitoso sucesso succes succès erfolg erfolgreich successo gelukt успех успешно 成功 성공",
    "error": "erro erreur fehler errore fout ошибка 错误 錯誤 エラー 오류",
    "errors": "errores erros erreurs errori fouten ошибки",
    "message": "mensaje mensagem meldung messaggio melding сообщение 消息 メッセージ 메시지",
    "reason": "motivo razon razón raison grund reden причина 原因 理由",
    "status": "estado statut stato статус 状态 状態 상태",
    "result": "resultado resultat résultat ergebnis risultato resultaat результат 结果 結果 결과",
    "booked": "marcado marcada agendado agendada reservado reservada réservé gebucht prenotato geboekt",
    "created": "creado creada criado criada créé erstellt creato aangemaakt создано",
    "updated": "actualizado actualizada atualizado atualizada aktualisiert aggiornato bijgewerkt обновлено",
    "saved": "guardado guardada salvo enregistré gespeichert salvato opgeslagen сохранено",
    "sent": "enviado enviada envoyé gesendet inviato verzonden отправлено",
    "deleted": "eliminado eliminada excluido excluído removido supprimé gelöscht eliminato verwijderd удалено",
    "cancelled": "cancelado cancelada annulé storniert annullato geannuleerd отменено",
    "confirmed": "confirmado confirmada confirmé bestätigt confermato bevestigd",
    "found": "encontrado encontrada trouvé gefunden trovato gevonden найдено",
}
_STATES: Final = {
    "failed": "erro fallido fallida fallo falha falhou erreur échec echec échoué fehler fehlgeschlagen errore fallito "
    "fout mislukt ошибка 失败 失敗 错误 エラー 실패 오류",
    "rejected": "rechazado rechazada denegado recusado recusada rejeitado negado refusé rejeté abgelehnt rifiutato "
    "geweigerd отклонено",
    "pending": "pendiente pendente ausstehend",
}
ENGLISH_KEYS: Final = {word: english for english, words in _KEYS.items() for word in words.split()}
ENGLISH_STATES: Final = {word: english for english, words in _STATES.items() for word in words.split()}

"""The words of each language that are needed besides its sentence models."""

from typing import Final

# A sentence is split at these, so that "I sent it, but it bounced" is read as a claim and then an admission.
_CONTRASTS: Final = {
    "en": r",? (?:but|however|although|though|except),? ",
    "es": r",? (?:pero|sin embargo|aunque),? ",
    "pt": r",? (?:mas|porém|no entanto),? ",
    "fr": r", (?:mais|cependant|toutefois),? ",
    "de": r", (?:aber|jedoch|allerdings) ",
    "it": r", (?:ma|però|tuttavia),? ",
    "nl": r", (?:maar|echter) ",
    "ru": r", (?:но|однако) ",
    "zh": r"[，,] ?(?:但是|但|不过|不過|可是|然而)",
    "ja": r"(?<=[たす])が[、,]",
    "ko": r"(?<=지만|으나),? ",
}
CONTRASTS: Final = "|".join(_CONTRASTS.values())

# The verbs in tools' names, by the English verb that each stands for. Names are ASCII, so these have no accents. None
# may be an English word. They are in Spanish, Portuguese, French, Italian, German and Dutch.
_TOOL_VERBS: Final = """
create    crear criar creer crea creare erstelle erstellen anlegen aanmaken maak generar gerar
add       agregar anadir adicionar incluir ajouter aggiungi aggiungere inserisci inserir insertar hinzufuegen toevoegen
register  registrar cadastrar inscribir matricular inscrire registra registrare registrieren eintragen registreer
update    actualizar atualizar modificar cambiar alterar editar mettre aggiorna aggiornare modifica modificare
update    aktualisiere aktualisieren aendern aendere bearbeiten bijwerken wijzig wijzigen reprogramar remarcar reagendar
delete    eliminar borrar quitar excluir deletar apagar supprimer effacer elimina eliminare rimuovi loesche loeschen
delete    entfernen verwijder verwijderen
cancel    cancelar anular annuler annulla annullare cancella storniere stornieren kuendigen annuleer annuleren
send      enviar mandar notificar envoyer invia inviare sende senden versenden verstuur versturen verzend verzenden
save      guardar salvar enregistrer sauvegarder salva salvare speichere speichern opslaan bewaar
reserve   reservar agendar programar marcar reserver prenota prenotare buche buchen reservieren boek boeken reserveer
pay       pagar cobrar reembolsar transferir rembourser paga rimborsa bezahlen erstatten ueberweisen betaal
submit    solicitar tramitar procesar processar confirmar aplicar emitir soumettre conferma einreichen indienen
close     cerrar fechar encerrar fermer chiudi chiudere schliesse schliessen sluit sluiten
assign    asignar atribuir escalar derivar assegna zuweisen toewijzen
enable    activar ativar habilitar encender activer allumer attiva accendi aktivieren einschalten activeer
disable   desactivar desativar bloquear desactiver eteindre bloquer disattiva spegni deaktivieren sperren
get       obtener obter consultar ler mostrar obtenir afficher recuperer consulter ottieni leggi
get       mostra recupera holen abrufen lesen anzeigen zeige abfragen haal ophalen
search    buscar procurar pesquisar encontrar identificar chercher rechercher trouver cerca trova suche suchen
search    finde finden zoek zoeken vind
list      listar elenca auflisten
check     verificar comprobar validar revisar checar verifica controlla pruefe pruefen controleer
calculate calcular cotizar calculer calcola berechne berechnen bereken
"""
ENGLISH_TOOL_VERBS: Final = {
    word: verb for verb, *words in map(str.split, _TOOL_VERBS.strip().splitlines()) for word in words
}
